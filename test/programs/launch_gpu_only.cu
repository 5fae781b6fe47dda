// What only a real GPU runs: barriers, warps, graphs and faults.
// MODES: gpu
#include "launch_check.h"

#include <cooperative_groups.h>

namespace groups = cooperative_groups;

constexpr int n = 1 << 19;

__global__ void transposeTiles(const int *in, int *out, int columns, int rows) {
  __shared__ int tile[16][17];
  if (globalX() < columns && globalY() < rows)
    tile[threadIdx.y][threadIdx.x] = in[globalY() * columns + globalX()];
  __syncthreads();
  int row = blockIdx.y * 16 + threadIdx.x, column = blockIdx.x * 16 + threadIdx.y;
  if (row < rows && column < columns)
    out[column * rows + row] = tile[threadIdx.x][threadIdx.y];
}

__global__ void reverseSegments(int *values, int length) {
  extern __shared__ int segment[];
  int *own = values + blockIdx.x * length;
  for (int i = threadIdx.x; i < length; i += blockDim.x)
    segment[i] = own[i];
  __syncthreads();
  for (int i = threadIdx.x; i < length; i += blockDim.x)
    own[i] = segment[length - 1 - i];
}

static void sharedMemory() {
  constexpr int columns = 500, rows = 301;
  int *in = fenced(columns * rows), *out = fenced(columns * rows);
#pragma memcuda launch
  transposeTiles<<<dim3(blocks(columns, 16), blocks(rows, 16)), dim3(16, 16)>>>(in, out, columns,
                                                                                rows);
  EXPECT(matches(out, columns * rows, [](int i) { return i % rows * columns + i / rows; }));

  // More than a kernel may have without asking.
  constexpr int length = 16384, sharedBytes = length * sizeof(int);
  int *values = fenced(n);
  auto reverse = [&] {
#pragma memcuda launch
    reverseSegments<<<n / length, 256, sharedBytes>>>(values, length);
  };
  EXPECT(mentions(errorOf(reverse), {"'reverseSegments'", "CUDA failed"}));
  std::iota(values, values + n, 0);
  EXPECT_SUCCESS(cudaFuncSetAttribute(reverseSegments, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                      sharedBytes));
  reverse();
  EXPECT(matches(values, n, [](int i) { return i ^ (length - 1); }));
}

__global__ void sumWarps(const int *in, int *sums) {
  groups::thread_block block = groups::this_thread_block();
  groups::thread_block_tile<32> warp = groups::tiled_partition<32>(block);
  int i = block.group_index().x * block.size() + block.thread_rank(), sum = in[i];
  for (int distance = 16; distance > 0; distance /= 2)
    sum += warp.shfl_down(sum, distance);
  block.sync();
  if (threadIdx.x % 32 == 0)
    sums[i / 32] = sum;
}

__device__ __noinline__ int placeInGrid() { return blockIdx.x + 10000 * gridDim.x; }

__global__ void recordPlaces(int *out) { out[globalX()] = placeInGrid(); }

__global__ void sumByLastBlock(const int *in, long long *parts, unsigned *finished,
                               long long *total) {
  __shared__ int values[256];
  values[threadIdx.x] = in[globalX()];
  for (unsigned half = 128; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half)
      values[threadIdx.x] += values[threadIdx.x + half];
  }
  if (threadIdx.x != 0)
    return;
  parts[blockIdx.x] = values[0];
  __threadfence();
  if (atomicAdd(finished, 1) != gridDim.x - 1)
    return;
  long long sum = 0;
  for (unsigned block = 0; block < gridDim.x; ++block)
    sum += static_cast<volatile long long *>(parts)[block];
  *total = sum;
}

static void blocksAndWarps() {
  const int *in = fenced(n);
  std::vector<int> sums(n / 32), places(n);
#pragma memcuda launch
  sumWarps<<<n / 256, 256>>>(in, sums.data());
  EXPECT(matches(sums, n / 32, [](int warp) { return 1024 * warp + 496; }));
#pragma memcuda launch
  recordPlaces<<<n / 256, 256>>>(places.data());
  EXPECT(matches(places, n, [](int i) { return i / 256 + 10000 * (n / 256); }));

  std::vector<long long> parts(n / 256);
  unsigned finished = 0;
  long long total = 0;
#pragma memcuda launch
  sumByLastBlock<<<n / 256, 256>>>(in, parts.data(), &finished, &total);
  EXPECT(finished == n / 256 && total == (n - 1LL) * n / 2);
}

__global__ void increment(int *begin, const int *end) {
  if (int *at = begin + globalX(); at < end)
    *at += 1;
}

static void graphs() {
  int *device = nullptr;
  std::vector<int> host(n);
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t runnable;
  EXPECT_SUCCESS(cudaMalloc(&device, n * sizeof(int)));
  EXPECT_SUCCESS(cudaStreamCreate(&stream));
  EXPECT_SUCCESS(cudaMemsetAsync(device, 0, n * sizeof(int), stream));
  auto launchOn = [&](int *values) {
#pragma memcuda launch
    increment<<<n / 256, 256, 0, stream>>>(values, values + n);
  };
  launchOn(device);

  EXPECT_SUCCESS(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  launchOn(device);
  EXPECT(mentions(errorOf([&] { launchOn(host.data()); }), {"captured"}));
  EXPECT_SUCCESS(cudaStreamEndCapture(stream, &graph));
  EXPECT_SUCCESS(cudaGraphInstantiate(&runnable, graph));
  for (int round = 0; round < 3; ++round)
    EXPECT_SUCCESS(cudaGraphLaunch(runnable, stream));
  EXPECT_SUCCESS(cudaMemcpy(host.data(), device, n * sizeof(int), cudaMemcpyDeviceToHost));
  EXPECT(matches(host, n, [](int) { return 4; }));
}

__global__ void trapAtLast(int *values, int last) {
  if (values[globalX()] == last)
    __trap();
  values[globalX()] += 1;
}

/// A fault spoils the process's GPU context, so this comes last.
static void fault() {
  int *values = fenced(n);
  auto trap = [&] {
#pragma memcuda launch device(gpu)
    trapAtLast<<<n / 256, 256>>>(values, n - 1);
  };
  EXPECT(mentions(errorOf(trap), {"launch_gpu_only.cu:", "'trapAtLast'", "CUDA failed",
                                  "'values' is now unspecified"}));
}

int main() {
  sharedMemory();
  blocksAndWarps();
  graphs();
  fault();
  return ok();
}
