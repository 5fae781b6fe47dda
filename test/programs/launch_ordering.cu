// Launches among other work: streams, events, `async`, and other host threads.
#include "launch_check.h"

#include <chrono>
#include <thread>

constexpr int n = 100000;

__global__ void advance(unsigned *values, unsigned amount, int count) {
  if (int i = globalX(); i < count)
    values[i] = values[i] * 3 + amount;
}

__global__ void add(const unsigned *a, const unsigned *b, unsigned *sum, int count) {
  if (int i = globalX(); i < count)
    sum[i] = a[i] + b[i];
}

__global__ void setFirst(const unsigned *count, unsigned *values) {
  if (unsigned i = globalX(); i < *count)
    values[i] = 1;
}

using Array = std::vector<unsigned>;

static bool allAre(const Array &values, unsigned expected) {
  return matches(values, values.size(), [&](int) { return expected; });
}

/// Queues host work that fills `values` with 5, late enough to show a launch that does not wait.
static void fillSlowly(cudaStream_t stream, Array &values) {
  auto fill = [](void *address) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    auto &array = *static_cast<Array *>(address);
    std::fill(array.begin(), array.end(), 5);
  };
  EXPECT_SUCCESS(cudaLaunchHostFunc(stream, fill, &values));
}

static void afterEarlierWork(cudaStream_t stream) {
  Array values(n), bound(1);
  fillSlowly(stream, values);
#pragma memcuda launch
  advance<<<blocks(n, 256), 256, 0, stream>>>(values.data(), 1, n);
  EXPECT(allAre(values, 16));

  // The legacy stream and blocking streams wait for each other.
  fillSlowly(stream, values);
#pragma memcuda launch
  advance<<<blocks(n, 256), 256>>>(values.data(), 2, n);
  EXPECT(allAre(values, 17));
  fillSlowly(nullptr, values);
#pragma memcuda launch async
  advance<<<blocks(n, 256), 256, 0, stream>>>(values.data(), 3, n);
#pragma memcuda launch async
  advance<<<blocks(n, 256), 256>>>(values.data(), 0, n);
#pragma memcuda launch async device(cpu)
  advance<<<blocks(n, 256), 256, 0, stream>>>(values.data(), 1, n);
  EXPECT_SUCCESS(cudaStreamSynchronize(stream));
  EXPECT(allAre(values, 163));

  // Earlier work produces the bound of the footprint.
  fillSlowly(stream, bound);
#pragma memcuda launch async
  setFirst<<<blocks(n, 256), 256, 0, stream>>>(bound.data(), values.data());
  EXPECT_SUCCESS(cudaDeviceSynchronize());
  EXPECT(matches(values, n, [](int i) { return i < 5 ? 1U : 163U; }));
}

static void beforeLaterWork(cudaStream_t first, cudaStream_t second) {
  // Several staging pieces each.
  constexpr int large = 5 << 20;
  Array a(large, 1), b(large, 2), sum(large);
  unsigned expectedA = 1, expectedB = 2;
  for (unsigned round = 0; round < 3; ++round) {
#pragma memcuda launch async
    advance<<<blocks(large, 256), 256, 0, first>>>(a.data(), round, large);
#pragma memcuda launch async
    advance<<<blocks(large, 256), 256, 0, second>>>(b.data(), 7, large);
    expectedA = expectedA * 3 + round;
    expectedB = expectedB * 3 + 7;
  }
  cudaEvent_t ready;
  EXPECT_SUCCESS(cudaEventCreate(&ready));
  EXPECT_SUCCESS(cudaEventRecord(ready, second));
  EXPECT_SUCCESS(cudaStreamWaitEvent(first, ready));
#pragma memcuda launch async
  add<<<blocks(large, 256), 256, 0, first>>>(a.data(), b.data(), sum.data(), large);
  auto bumpLast = [](void *address) { static_cast<Array *>(address)->back() += 1; };
  EXPECT_SUCCESS(cudaLaunchHostFunc(first, bumpLast, &sum));
  EXPECT_SUCCESS(cudaEventRecord(ready, first));
  EXPECT_SUCCESS(cudaEventSynchronize(ready));
  EXPECT(matches(sum, large, [&](int i) { return expectedA + expectedB + (i == large - 1); }));
}

__global__ void bumpLane(unsigned char *bytes, int lane, int lanes, int count) {
  if (int i = globalX() * lanes + lane; i < count)
    bytes[i] += lane + 1;
}

__global__ void countOdd(const int *values, unsigned long long *counter, int count) {
  if (int i = globalX(); i < count && values[i] % 2 != 0)
    atomicAdd(counter, 1);
}

static void manyThreads() {
  constexpr int lanes = 6, rounds = 5;
  std::vector<unsigned char> bytes(n);
  const int *values = fenced(n);
  unsigned long long counter = 0;
  auto work = [&](int lane) {
    cudaStream_t stream;
    EXPECT_SUCCESS(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    for (int round = 0; round < rounds; ++round) {
#pragma memcuda launch
      bumpLane<<<blocks(n / lanes + 1, 128), 128, 0, stream>>>(bytes.data(), lane, lanes, n);
#pragma memcuda launch async
      bumpLane<<<blocks(n / lanes + 1, 128), 128, 0, stream>>>(bytes.data(), lane, lanes, n);
#pragma memcuda launch async
      countOdd<<<blocks(n, 128), 128, 0, stream>>>(values, &counter, n);
#pragma memcuda launch device(cpu)
      countOdd<<<blocks(n, 128), 128, 0, stream>>>(values, &counter, n);
    }
    EXPECT_SUCCESS(cudaStreamSynchronize(stream));
  };
  std::vector<std::thread> threads;
  threads.reserve(lanes);
  for (int lane = 0; lane < lanes; ++lane)
    threads.emplace_back(work, lane);
  for (std::thread &thread : threads)
    thread.join();
  EXPECT(matches(bytes, n, [](int i) { return 2 * rounds * (i % lanes + 1); }));
  EXPECT(counter == lanes * rounds * n);
}

int main(int argumentCount, char **) {
  cudaStream_t blocking, first, second;
  EXPECT_SUCCESS(cudaStreamCreate(&blocking));
  EXPECT_SUCCESS(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));
  EXPECT_SUCCESS(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
  afterEarlierWork(blocking);
  beforeLaterWork(first, second);
  manyThreads();
  // Launches that take several passes, and wait for each other's memory.
  if (argumentCount == 1 && hasGpu())
    EXPECT(rerun("again", {"MEMCUDA_GPU_MEMORY=6M"}));
  return okWithEveryShare(argumentCount);
}
