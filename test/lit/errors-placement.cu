// A directive that no launch follows.
// RUN: not %memcuda --memcuda-emit %s 2>&1 | FileCheck %s --implicit-check-not=error:

__global__ void k(int *) {}

// CHECK: :[[@LINE+1]]:17: error: '#pragma memcuda launch' must be followed by a kernel launch
#pragma memcuda launch
int atFileScope;

struct InClass {
// CHECK: :[[@LINE+1]]:17: error: '#pragma memcuda launch' must be followed
#pragma memcuda launch
  void member(int *p) { k<<<1, 1>>>(p); }
};

void statements(int *p) {
// CHECK: :[[@LINE+1]]:17: error: '#pragma memcuda launch' must be followed
#pragma memcuda launch
  statements(p);
// CHECK: :[[@LINE+1]]:17: error: '#pragma memcuda launch' must be followed
#pragma memcuda launch
  { k<<<1, 1>>>(p); }
// CHECK: :[[@LINE+1]]:17: error: '#pragma memcuda launch' must be followed
#pragma memcuda launch
#pragma memcuda launch
  k<<<1, 1>>>(p);
// CHECK: :[[@LINE+1]]:17: error: '#pragma memcuda launch' must be followed
#pragma memcuda launch
  k<<<1, 1>>>(p), k<<<1, 1>>>(p);
// CHECK: :[[@LINE+1]]:17: error: '#pragma memcuda launch' must be followed
#pragma memcuda launch
}

// Clang's own error, and the directive at the end of the file, come before those that need the
// syntax tree.
// CHECK: :[[@LINE+15]]:4: error: kernel launch from __device__ or __global__ function
// CHECK: :[[@LINE+17]]:17: error: '#pragma memcuda launch' must be followed
void nested(int *p) {
// CHECK: :[[@LINE+1]]:17: error: '#pragma memcuda launch' must be followed
#pragma memcuda launch
  if (p) k<<<1, 1>>>(p);
  (void)
// CHECK: :[[@LINE+1]]:17: error: '#pragma memcuda launch' must be followed
#pragma memcuda launch
  k<<<1, 1>>>(p);
}

__global__ void parent(int *p) {
// CHECK: :[[@LINE+1]]:17: error: '#pragma memcuda launch' cannot be used in device code
#pragma memcuda launch
  k<<<1, 1>>>(p);
}

#pragma memcuda launch
