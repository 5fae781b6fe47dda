// Launches in macros: what is written out, and that the text then does what the original did.
// RUN: %memcuda --memcuda-emit %s -o %t.cu
// RUN: grep -v '^ *//' %t.cu | FileCheck %s
// RUN: %memcuda %t.cu -o %t
// RUN: %emulated %t | FileCheck %s --check-prefix=OUTPUT
// OUTPUT: ok

// CHECK:      {{^}}#include <memcuda/rewritten.h>
// CHECK-NEXT: {{^}}#line 1 "{{.*}}emit-macros.cu"
#include "../programs/check.h"

#include <cassert>

__global__ void add(int *total, int amount) { *total += amount; }

int doubled = 21;
#define doubled (2 * doubled)

#define SHAPE 1, 1
#define SHAPE_ON(stream) 1, 1, 0, stream
#define CHEVRONS(grid, block) <<<(grid), (block)>>>
#define PRAGMA(words) _Pragma(#words)
#define TWICE(statement) statement; statement
#define SECTION(pointer) pointer[0 : 1]
#define ADD(amount) _Pragma("memcuda launch") add<<<1, 1>>>(p, amount)
#define CHECKED(amount)                                                        \
  do {                                                                         \
    _Pragma("GCC diagnostic ignored \"-Wunused-value\"")                       \
    assert(p != NULL);                                                         \
    ADD(amount);                                                               \
    EXPECT(cudaGetLastError() == cudaSuccess);                                 \
    line = __LINE__;                                                           \
  } while (0)

int main() {
  int total = 0, line = 0, *p = &total;

  // CHECK: add<<<SHAPE, 0, ::memcuda::abi::Launch({"{{.*}}emit-macros.cu", [[@LINE+2]], 3, "add"}).inout("p[0 : 1]", p, 0, 1).allocation(0, total).stream()>>>(p, 1);
#pragma memcuda launch inout(SECTION(p))
  add<<<SHAPE>>>(p, 1);
  // CHECK: add<<<1, 1, 0, ::memcuda::abi::Launch({{.*}}).device(::memcuda::abi::Placement::Gpu).async(){{.*}}.stream(nullptr)>>>(p, 2);
#pragma memcuda launch device(gpu), async
  add<<<SHAPE_ON(nullptr)>>>(p, 2);
  EXPECT(cudaDeviceSynchronize() == cudaSuccess);
  // CHECK: {{^  }}add <<<(1), (1), 0, ::memcuda::abi::Launch({{.*}}).stream()>>>(p, 4);
  PRAGMA(memcuda launch)
  add CHEVRONS(1, 1)(p, 4);
  // CHECK: {{^ *}}add<<<1, 1, 16, ::memcuda::abi::Launch({{.*}}).stream()>>>(p, 8);
  _Pragma("memcuda launch") add<<<1, 1, 16>>>(p, 8);
  // CHECK: add<<<{{.*}}.stream()>>>(p, 16); add<<<{{.*}}.stream()>>>(p, 16);
  TWICE(ADD(16));
  EXPECT(total == 47);

  // Inner macros without a launch stay as they were written.
  // CHECK: do { _Pragma("GCC diagnostic ignored \"-Wunused-value\"") assert(p != NULL); add<<<{{.*}}>>>(p, 3); EXPECT(cudaGetLastError() == cudaSuccess); line = __LINE__; } while (0);
  CHECKED(3);
  EXPECT(total == 50 && line == __LINE__ - 1);

  // A macro that names itself must not be expanded a second time.
  ADD(
      doubled);
  EXPECT(total == 92 && doubled == 42);
  // CHECK: static_assert
  static_assert(__LINE__ == 64, "lines keep their numbers");
  return ok();
}
