// Sections of the wrong type, also where only an instantiation shows it.
// RUN: not %memcuda --memcuda-emit %s 2>&1 | FileCheck %s --implicit-check-not=error:

#include <list>
#include <memory>

__global__ void k(const void *) {}
struct Opaque;
extern int table[];
int *fromElsewhere();

void types(int *p, void *bytes, Opaque *opaque, std::list<int> list, std::unique_ptr<int[]> owned) {
// CHECK: :[[@LINE+2]]:27: error: a section counts elements, but 'void' has no size
// CHECK: :[[@LINE+1]]:39: error: a section counts elements, but 'Opaque' has no size
#pragma memcuda launch in(bytes[0:4], opaque[0:1])
  k<<<1, 1>>>(bytes);
// CHECK: :[[@LINE+3]]:27: error: {{.*}} contiguous container, but this has type 'std::list<int>'
// CHECK: :[[@LINE+2]]:33: error: {{.*}} has type 'int'; a section is written 'pointer[first : count]'
// CHECK: :[[@LINE+1]]:39: error: {{.*}} did you mean to call 'get()'?
#pragma memcuda launch in(list, p[3], owned[0:1])
  k<<<1, 1>>>(p);
// CHECK: :[[@LINE+3]]:29: error: the first index of a section must be an integer, but has type 'double'
// CHECK: :[[@LINE+2]]:33: error: the count of a section must be an integer, but has type 'int *'
// CHECK: :[[@LINE+1]]:41: error: unexpected ','
#pragma memcuda launch in(p[0.5:p], p[0:1, 2])
  k<<<1, 1>>>(p);
// CHECK: :[[@LINE+2]]:27: error: the size of 'table' is not known
// CHECK: :[[@LINE+1]]:34: error: the size of 'p + blockIdx.x' is not known; write '(p + blockIdx.x)[0 : count]'
#pragma memcuda launch in(table, p + blockIdx.x)
  k<<<1, 1>>>(p);
  int *foreign = fromElsewhere();
// CHECK: :[[@LINE+1]]:27: error: the allocation that 'foreign' points into cannot be seen here; write 'foreign[0 : count]'
#pragma memcuda launch in(foreign)
  k<<<1, 1>>>(foreign);
}

template <class Element> void generic(Element *p) {
// CHECK: :[[@LINE+1]]:27: error: a section counts elements, but 'void' has no size
#pragma memcuda launch in(p[0:1])
  k<<<1, 1>>>(p);
}

void instantiate(int *p, void *bytes) {
  generic(p);
// CHECK: :[[@LINE+1]]:3: note: in instantiation of 'generic<void>' requested here
  generic(bytes);
}
