// FLAGS: --default-stream per-thread
// A program ported one array at a time: annotated launches among its own device arrays, symbols,
// streams and events.
#include "calls_check.h"

__constant__ int weights[3];
__device__ int bias;

__global__ void blur(int n, const int *in, int *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i > 0 && i < n - 1)
    out[i] = weights[0] * in[i - 1] + weights[1] * in[i] + weights[2] * in[i + 1] + bias;
}

__global__ void add(int n, const int *a, const int *b, int *sum) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    sum[i] = a[i] + b[i];
}

int main() {
  const int n = 100003;
  const size_t bytes = n * sizeof(int);
  const int hostWeights[3] = {1, 2, 3}, hostBias = 7;
  std::vector<int> signal = noise(n, 1000), offsets = noise(n, 50, 2), result(n);

  int *deviceSignal, *blurred, *managed, *pinned;
  EXPECT_SUCCESS(cudaMalloc(&deviceSignal, bytes));
  EXPECT_SUCCESS(cudaMalloc(&blurred, bytes));
  EXPECT_SUCCESS(cudaMallocManaged(&managed, bytes));
  EXPECT_SUCCESS(cudaMallocHost(&pinned, bytes));
  cudaStream_t producer, consumer;
  cudaEvent_t start, produced;
  EXPECT_SUCCESS(cudaStreamCreate(&producer));
  EXPECT_SUCCESS(cudaStreamCreateWithFlags(&consumer, cudaStreamNonBlocking));
  EXPECT_SUCCESS(cudaEventCreate(&start));
  EXPECT_SUCCESS(cudaEventCreate(&produced));
  int grid, block;
  EXPECT_SUCCESS(cudaOccupancyMaxPotentialBlockSize(&grid, &block, add));

  // All device data, after the stream's own copies.
  EXPECT_SUCCESS(cudaEventRecord(start, producer));
  EXPECT_SUCCESS(cudaMemcpyToSymbolAsync(weights, hostWeights, sizeof hostWeights, 0,
                                         cudaMemcpyHostToDevice, producer));
  EXPECT_SUCCESS(cudaMemcpyToSymbolAsync(bias, &hostBias, sizeof hostBias, 0,
                                         cudaMemcpyHostToDevice, producer));
  EXPECT_SUCCESS(cudaMemcpyAsync(deviceSignal, signal.data(), bytes, cudaMemcpyDefault, producer));
  EXPECT_SUCCESS(cudaMemsetAsync(blurred, 0, bytes, producer));
#pragma memcuda launch async
  blur<<<blocks(n, 256), 256, 0, producer>>>(n, deviceSignal, blurred);
  EXPECT_SUCCESS(cudaEventRecord(produced, producer));

  // Device, pageable and managed data in another stream, ordered by the event.
  EXPECT_SUCCESS(cudaStreamWaitEvent(consumer, produced));
#pragma memcuda launch async
  add<<<grid, block, 0, consumer>>>(n, blurred, offsets.data(), managed);
  EXPECT_SUCCESS(cudaMemcpyAsync(pinned, managed, bytes, cudaMemcpyDefault, consumer));
  EXPECT_SUCCESS(cudaStreamSynchronize(consumer));

  // Pinned and device data to pageable, in the default stream.
#pragma memcuda launch
  add<<<grid, block>>>(n, pinned, deviceSignal, result.data());
  EXPECT_SUCCESS(cudaGetLastError());
  for (int i = 0; i < n; ++i) {
    bool inner = i > 0 && i < n - 1;
    int expected = inner ? signal[i - 1] + 2 * signal[i] + 3 * signal[i + 1] + hostBias : 0;
    EXPECT(managed[i] == expected + offsets[i]);
    EXPECT(result[i] == managed[i] + signal[i]);
  }

  // A variable's address is a device pointer like any other.
  int *biasAddress, newBias;
  EXPECT_SUCCESS(cudaGetSymbolAddress(reinterpret_cast<void **>(&biasAddress), bias));
#pragma memcuda launch
  add<<<1, 1>>>(1, biasAddress, signal.data(), biasAddress);
  EXPECT_SUCCESS(cudaMemcpyFromSymbol(&newBias, bias, sizeof newBias));
  EXPECT(newBias == hostBias + signal[0]);

  float milliseconds;
  EXPECT(cudaEventElapsedTime(&milliseconds, start, produced) == cudaSuccess && milliseconds > 0);

  // A reset takes the runtime's own streams and memory too, and launches work after it.
  EXPECT_SUCCESS(cudaDeviceReset());
#pragma memcuda launch
  add<<<grid, block>>>(n, signal.data(), offsets.data(), result.data());
  for (int i = 0; i < n; ++i)
    EXPECT(result[i] == signal[i] + offsets[i]);
  return ok();
}
