// Tasks with what only a real GPU has: plain launches, other libraries, textures and resets.
// MODES: gpu
#include "launch_check.h"

#include <cuda.h>

constexpr int n = 1 << 18, grid = n / 256;
constexpr size_t bytes = n * sizeof(int);
using Values = std::vector<int>;

__device__ int total;

__global__ void next(const int *in, int *out) { out[globalX()] = in[globalX()] + 1; }
__global__ void addToTotal(const int *in) { atomicAdd(&total, in[globalX()]); }
__global__ void spreadTotal(int *out) { out[globalX()] = total; }

__global__ void nextSlowly(const int *in, int *out) {
  for (long long start = clock64(); clock64() - start < 1'000'000;) {
  }
  out[globalX()] = in[globalX()] + 1;
}

__global__ void sample(cudaTextureObject_t texture, int *out) {
  out[globalX()] = tex1Dfetch<int>(texture, globalX());
}

static bool areAll(const int *values, int expected) {
  return matches(values, n, [&](int) { return expected; });
}

static void plainLaunchesWait() {
  memcuda::vector<int> a(n, 1), b(n), c(n);
#pragma memcuda tasks
  {
#pragma memcuda launch
    nextSlowly<<<grid, 256>>>(a.data(), b.data());
    nextSlowly<<<grid, 256>>>(b.data(), c.data());
#pragma memcuda launch
    next<<<grid, 256>>>(c.data(), a.data());
  }
  EXPECT(areAll(a.data(), 4));
}

/// The link-time layer sees the driver's calls no more than it sees cuBLAS's.
static void librariesKeepTheirStreamsOrder(cudaStream_t stream) {
  void *address = nullptr;
  EXPECT_SUCCESS(
      cudaGetDriverEntryPointByVersion("cuMemcpyDtoDAsync", &address, 12000, cudaEnableDefault));
  auto *copy = reinterpret_cast<CUresult (*)(void *, const void *, size_t, CUstream)>(address);
  Values host(n, 1);
  int *a = nullptr, *b = nullptr;
  EXPECT_SUCCESS(cudaMalloc(&a, bytes));
  EXPECT_SUCCESS(cudaMalloc(&b, bytes));
#pragma memcuda tasks
  for (int step = 0; step < 4; ++step) {
#pragma memcuda launch
    nextSlowly<<<grid, 256, 0, stream>>>(host.data(), a);
    EXPECT(copy(b, a, bytes, stream) == CUDA_SUCCESS);
#pragma memcuda launch
    next<<<grid, 256, 0, stream>>>(b, host.data());
  }
  EXPECT(areAll(host.data(), 9));
  EXPECT_SUCCESS(cudaFree(a));
  EXPECT_SUCCESS(cudaFree(b));
}

static void variablesOrderTasks() {
  Values ones(n, 1), twos(n), out(n);
#pragma memcuda tasks
  {
#pragma memcuda launch
    nextSlowly<<<grid, 256>>>(ones.data(), twos.data());
#pragma memcuda launch
    addToTotal<<<grid, 256>>>(twos.data());
#pragma memcuda launch
    spreadTotal<<<grid, 256>>>(out.data());
  }
  EXPECT(areAll(out.data(), 2 * n));
}

static void texturesWait() {
  Values in(n, 1), out(n);
  int *texels = nullptr;
  EXPECT_SUCCESS(cudaMalloc(&texels, bytes));
  cudaResourceDesc resource = {};
  resource.resType = cudaResourceTypeLinear;
  resource.res.linear = {texels, cudaCreateChannelDesc<int>(), bytes};
  cudaTextureDesc description = {};
  cudaTextureObject_t texture = 0;
  EXPECT_SUCCESS(cudaCreateTextureObject(&texture, &resource, &description, nullptr));
#pragma memcuda tasks
  {
#pragma memcuda launch
    nextSlowly<<<grid, 256>>>(in.data(), texels);
#pragma memcuda launch
    sample<<<grid, 256>>>(texture, out.data());
  }
  EXPECT(areAll(out.data(), 2));
  EXPECT_SUCCESS(cudaDestroyTextureObject(texture));
  EXPECT_SUCCESS(cudaFree(texels));
}

static void survivesReset() {
  Values a(n, 1), b(n);
#pragma memcuda tasks
  {
#pragma memcuda launch
    nextSlowly<<<grid, 256>>>(a.data(), b.data());
    EXPECT_SUCCESS(cudaDeviceReset());
#pragma memcuda launch
    next<<<grid, 256>>>(b.data(), a.data());
  }
  EXPECT(areAll(a.data(), 3));
}

int main() {
  plainLaunchesWait();
  cudaStream_t own = nullptr;
  EXPECT_SUCCESS(cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking));
  for (cudaStream_t stream : {cudaStream_t(), own, cudaStreamPerThread})
    librariesKeepTheirStreamsOrder(stream);
  variablesOrderTasks();
  texturesWait();
  survivesReset();
  return ok();
}
