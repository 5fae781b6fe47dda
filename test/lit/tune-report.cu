// Which kernels `tune` may reshape, and why the others keep their shape.
// clang-format off: the findings name lines.
// RUN: %memcuda -O2 --memcuda-report %s -o %t 2>&1 | FileCheck %s
// RUN: %emulated %t
#include "../programs/launch_check.h"

constexpr int n = 4096;

__global__ void plain(int *p) { ++p[blockIdx.x * blockDim.x + threadIdx.x]; }
__global__ void inParts(int *p) { ++(p + size_t(blockDim.x) * blockIdx.x)[threadIdx.x]; }
__global__ void strided(int *p) {
  for (int i = threadIdx.x + blockDim.x * blockIdx.x; i < n; i += blockDim.x * gridDim.x)
    ++p[i];
}

__global__ void constantSize(int *p) { ++p[blockIdx.x * 64 + threadIdx.x]; }
__global__ void transposed(int *p) { ++p[threadIdx.x * gridDim.x + blockIdx.x]; }
__global__ void storesSize(int *p) { p[globalX()] += blockDim.x / 64; }
__global__ void narrowed(int *p) { ++p[short(blockIdx.x * blockDim.x) + threadIdx.x]; }
__global__ void votes(int *p) { p[globalX()] += __all_sync(~0U, p != nullptr); }
__global__ void waits(int *p) {
  __syncthreads();
  ++p[globalX()];
}
__global__ void shares(int *p) {
  __shared__ int count;
  atomicExch(&count, 1);
  p[globalX()] += atomicMax(&count, 0);
}

int main() {
  std::vector<int> v(n);
  int *p = v.data();
#define TUNED(kernel, clauses) _Pragma(#clauses) (kernel)<<<n / 64, 64>>>(p)
  for (int round = 0; round < 10; ++round) {
    TUNED(plain, memcuda launch tune);        // CHECK: tuned: yes
    TUNED(inParts, memcuda launch tune);      // CHECK: tuned: yes
    TUNED(strided, memcuda launch tune);      // CHECK: tuned: yes
    TUNED(constantSize, memcuda launch tune); // CHECK: tuned: no; {{.*}} a value that depends on the block's shape {{.*}}.cu:16
    TUNED(transposed, memcuda launch tune);   // CHECK: tuned: no; {{.*}} a value that depends on the block's shape {{.*}}.cu:17
    TUNED(storesSize, memcuda launch tune);   // CHECK: tuned: no; {{.*}} a value that depends on the block's shape {{.*}}.cu:18
    TUNED(narrowed, memcuda launch tune);     // CHECK: tuned: no; {{.*}} a value that depends on the block's shape {{.*}}.cu:19
    TUNED(votes, memcuda launch tune);        // CHECK: tuned: no; {{.*}} a warp operation {{.*}}.cu:20
    TUNED(waits, memcuda launch tune);        // CHECK: tuned: no; {{.*}} a barrier{{.*}}.cu:22
    TUNED(shares, memcuda launch tune);       // CHECK: tuned: no; {{.*}} shared memory {{.*}}.cu:27
    TUNED(plain, memcuda launch tune filter(blockIdx.x < n)); // CHECK: tuned: no; {{.*}} it has a filter
  }
  EXPECT(std::count(v.begin(), v.end(), 110) == n);
  return ok();
}
