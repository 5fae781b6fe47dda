// Which kernels stay on one GPU for the sake of addresses and limits, and that they do.
// clang-format off: the findings name lines.
// RUN: %memcuda -O2 --memcuda-report %s -o %t 2>&1 | FileCheck %s --implicit-check-not=spread:
// RUN: env MEMCUDA_GPU=emulated:2 MEMCUDA_CPU_SHARE=0 MEMCUDA_STATS=- %t 2>&1 | FileCheck %s --check-prefix=RUNS
#include "../programs/launch_check.h"

__device__ int table[2] = {3, 4};
__device__ const char *const words[2] = {"no", "yes"};

__device__ int depthOf(int value) { return value < 2 ? 1 : depthOf(value - 1) + depthOf(value - 2); }

__global__ void reads(long *p) {
  __shared__ int copy[2];
  if (threadIdx.x < 2)
    copy[threadIdx.x] = table[threadIdx.x];
  __syncthreads();
  p[globalX()] = copy[threadIdx.x % 2];
}
__global__ void stores(int **p) { p[globalX()] = threadIdx.x % 3 ? &table[threadIdx.x % 2] : nullptr; }
__global__ void converts(long *p) { p[globalX()] = reinterpret_cast<long>(table) + 1; }
__global__ void names(const char **p) { p[globalX()] = words[threadIdx.x % 2]; }
__global__ void recurses(long *p) { p[globalX()] = depthOf(threadIdx.x % 8); }

int main() {
  std::vector<long> numbers(256);
  std::vector<int *> pointers(256);
  std::vector<const char *> texts(256);
  // CHECK: launch of 'reads'
#pragma memcuda launch
  reads<<<4, 64>>>(numbers.data());
  // CHECK: launch of 'stores'
  // CHECK: spread: no; it stays on the current GPU and rank, because it uses the address of a variable or a function {{.*}}:19
#pragma memcuda launch
  stores<<<4, 64>>>(pointers.data());
  // CHECK: spread: no; {{.*}} the address of a variable or a function {{.*}}:20
#pragma memcuda launch
  converts<<<4, 64>>>(numbers.data());
  // CHECK: spread: no; {{.*}} the address of a variable or a function {{.*}}:21
#pragma memcuda launch
  names<<<4, 64>>>(texts.data());
  // CHECK: spread: no; {{.*}} a call that is not inlined
#pragma memcuda launch
  recurses<<<4, 64>>>(numbers.data());
  EXPECT(numbers[255] == 21 && pointers[193] == pointers[1] && texts[255] == texts[1]);
  // RUNS: blocks by GPU: 18 2;
  return ok();
}
