// Malformed directives: each is reported where it goes wrong, and parsing continues.
// RUN: rm -f %t.cu
// RUN: not %memcuda --memcuda-emit %s -o %t.cu 2>&1 | FileCheck %s --implicit-check-not=error:
// RUN: not test -e %t.cu

__global__ void k(int *) {}
#define RUN k<<<1, 1>>>(p);

void directives(int *p) {
// CHECK: errors-syntax.cu:[[@LINE+1]]:17: error: unknown memcuda directive 'lanch'; did you mean 'launch'?
#pragma memcuda lanch
// CHECK: :[[@LINE+1]]:17: error: unknown memcuda directive 'frobnicate'; expected one of launch, data,
#pragma memcuda frobnicate
// CHECK: :[[@LINE+1]]:16: error: expected a directive, such as 'launch'
#pragma memcuda
// CHECK: :[[@LINE+1]]:23: error: 'tasks' takes no clauses
#pragma memcuda tasks keep(x)
  RUN
// CHECK: :[[@LINE+1]]:3: error: unknown clause 'asinc'; did you mean 'async'?
  _Pragma("memcuda launch asinc") RUN
}

void clauses(int *p) {
// CHECK: :[[@LINE+2]]:24: error: unknown clause 'inuot'; did you mean 'inout'?
// CHECK: :[[@LINE+1]]:38: error: unknown clause 'tuen'; did you mean 'tune'?
#pragma memcuda launch inuot(p[0:1]) tuen
  RUN
// CHECK: :[[@LINE+3]]:31: error: the 'async' clause may be given only once
// CHECK: :[[@LINE+2]]:24: note: it was first given here
// CHECK: :[[@LINE+1]]:49: error: the 'device' clause may be given only once
#pragma memcuda launch async, async device(gpu) device(cpu)
  RUN
// CHECK: :[[@LINE+3]]:31: error: expected 'auto', 'gpu' or 'cpu' in 'device'
// CHECK: :[[@LINE+2]]:36: error: the 'async' clause takes no arguments
// CHECK: :[[@LINE+1]]:45: error: expected '(' after 'in'
#pragma memcuda launch device(tpu) async(1) in
  RUN
// CHECK: :[[@LINE+1]]:29: error: expected a clause, but found ';'
#pragma memcuda launch async;
  RUN
// CHECK: :[[@LINE+2]]:35: error: 'p[0:1]' is listed twice
// CHECK: :[[@LINE+1]]:47: error: 'p[0 : 1]' is in conflicting clauses
#pragma memcuda launch in(p[0:1], p[0:1]) out(p[0 : 1])
  RUN
}

void sections(int *p, int n) {
// CHECK: :[[@LINE+2]]:32: error: expected ']'
// CHECK: :[[@LINE+1]]:28: note: to match this '['
#pragma memcuda launch in(p[0:n)
  RUN
// CHECK: :[[@LINE+1]]:33: error: expected ')'
#pragma memcuda launch in(p[0:n]
  RUN
// CHECK: :[[@LINE+4]]:27: error: expected a section
// CHECK: :[[@LINE+3]]:36: error: expected a count after ':'
// CHECK: :[[@LINE+2]]:44: error: unexpected second ':'
// CHECK: :[[@LINE+1]]:49: error: expected a pointer before '['
#pragma memcuda launch in() in(p[0:], p[0:n:2], [0:n])
  RUN
// CHECK: :[[@LINE+4]]:33: error: a section has only one dimension
// CHECK: :[[@LINE+3]]:47: error: expected ',' or ')' after the section
// CHECK: :[[@LINE+2]]:51: error: unexpected ':'
// CHECK: :[[@LINE+1]]:57: error: a section cannot depend on 'threadIdx'
#pragma memcuda launch in(p[0:n][0:n], p[0:n] p, p:n, p[threadIdx.x:1])
  RUN
// CHECK: :[[@LINE+1]]:34: error: expected expression
#pragma memcuda launch in(p[0:n +])
  RUN
// CHECK: :[[@LINE+2]]:10: error: use of undeclared identifier 'missing'
#pragma memcuda launch \
  in(p[0:missing])
  RUN
}
