// Launches and kept data beside the program's other streams, graphs, captures and contexts.
// MODES: gpu
#include "launch_check.h"

#include <cuda.h>

#include <thread>

constexpr int n = 1 << 18, grid = n / 256;
constexpr size_t bytes = n * sizeof(int);

/// Long enough for the host to get far ahead.
static __device__ void dawdle() {
  for (long long start = clock64(); clock64() - start < 10'000'000;) {
  }
}

__global__ void increment(int *values) { ++values[globalX()]; }
__global__ void addTo(const int *in, int *out) { out[globalX()] += in[globalX()]; }

__global__ void addSlowly(const int *in, int *out) {
  dawdle();
  out[globalX()] += in[globalX()];
}

static cudaStream_t makeStream(unsigned flags = cudaStreamNonBlocking) {
  cudaStream_t stream = nullptr;
  EXPECT_SUCCESS(cudaStreamCreateWithFlags(&stream, flags));
  return stream;
}

template <class Work> static cudaGraphExec_t graphOf(cudaStream_t stream, Work work) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t runnable = nullptr;
  EXPECT_SUCCESS(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  work();
  EXPECT_SUCCESS(cudaStreamEndCapture(stream, &graph));
  EXPECT_SUCCESS(cudaGraphInstantiate(&runnable, graph));
  return runnable;
}

static int *onDevice(const int *values) {
  int *copy = nullptr;
  EXPECT_SUCCESS(cudaMalloc(&copy, bytes));
  EXPECT_SUCCESS(cudaMemcpy(copy, values, bytes, cudaMemcpyHostToDevice));
  return copy;
}

/// It must come before any other non-blocking stream is made.
static void firstNonBlockingStreamFollowsReaders() {
  int *sums = fenced(n), *source = onDevice(sums);
#pragma memcuda data keep(sums[0 : n])
  {
    for (int round = 0; round < 3; ++round) {
#pragma memcuda launch
      addSlowly<<<grid, 256>>>(source, sums);
    }
    EXPECT_SUCCESS(cudaMemsetAsync(source, 0, bytes, makeStream()));
  }
  EXPECT(matches(sums, n, [](int i) { return 4 * i; }));
}

static void poolMemoryOutlivesItsReaders() {
  int *sums = fenced(n), *source = nullptr;
  cudaStream_t other = makeStream();
  EXPECT_SUCCESS(cudaMallocAsync(&source, bytes, other));
  EXPECT_SUCCESS(cudaMemcpyAsync(source, sums, bytes, cudaMemcpyHostToDevice, other));
  EXPECT_SUCCESS(cudaStreamSynchronize(other));
#pragma memcuda data keep(sums[0 : n])
  {
    for (int round = 0; round < 3; ++round) {
#pragma memcuda launch
      addSlowly<<<grid, 256>>>(source, sums);
    }
    EXPECT_SUCCESS(cudaFreeAsync(source, other));
    EXPECT_SUCCESS(cudaStreamSynchronize(other));
  }
  EXPECT(matches(sums, n, [](int i) { return 4 * i; }));
}

static void writerOfDeviceMemoryEndsWithItsStatement() {
  int *values = fenced(n), *sums = onDevice(values);
#pragma memcuda data keep(values[0 : n])
  for (int round = 0; round < 3; ++round) {
#pragma memcuda launch
    addSlowly<<<grid, 256>>>(values, sums);
    EXPECT_SUCCESS(cudaStreamQuery(nullptr));
  }
}

static void graphFollowsHostCode() {
  int *values = fenced(n), *sums = fenced(n), *other = fenced(n);
  cudaStream_t stream = makeStream();
#pragma memcuda data keep(values[0 : n], sums[0 : n], other[0 : n])
  {
    cudaGraphExec_t add = graphOf(stream, [&] {
#pragma memcuda launch
      addTo<<<grid, 256, 0, stream>>>(values, sums);
    });
    for (int round = 0; round < 2; ++round) {
#pragma memcuda launch
      addSlowly<<<grid, 256>>>(values, other);
    }
    std::fill(values, values + n, 7);
    EXPECT_SUCCESS(cudaGraphLaunch(add, stream));
  }
  EXPECT(matches(sums, n, [](int i) { return i + 7; }));
}

static void updateFollowsGraphDuringCapture() {
  int *values = fenced(n), *sums = fenced(n), *other = onDevice(values);
  cudaStream_t stream = makeStream(), captured = makeStream(cudaStreamDefault);
#pragma memcuda data keep(values[0 : n], sums[0 : n])
  {
    cudaGraphExec_t add = graphOf(stream, [&] {
#pragma memcuda launch
      addSlowly<<<grid, 256, 0, stream>>>(values, sums);
    });
    EXPECT_SUCCESS(cudaGraphLaunch(add, stream));
    graphOf(captured, [&] {
      increment<<<grid, 256, 0, captured>>>(other);
#pragma memcuda update host(sums[0 : n])
      EXPECT(matches(sums, n, [](int i) { return 2 * i; }));
    });
  }
}

/// A global capture fails at its end if any thread has made a call that CUDA holds unsafe.
static void anotherThreadsCaptureSurvives() {
  int *values = fenced(n), *sums = fenced(n), *loose = fenced(8 * n), *source = onDevice(values);
  cudaStream_t stream = makeStream(), captured = makeStream(cudaStreamDefault);
  auto work = [&] {
#pragma memcuda launch
    increment<<<8 * grid, 256, 0, stream>>>(loose);
#pragma memcuda data keep(sums[0 : n])
    {
      for (int round = 0; round < 3; ++round) {
#pragma memcuda launch
        addTo<<<grid, 256, 0, stream>>>(source, sums);
      }
      std::fill(sums, sums + n / 2, 1);
      EXPECT_SUCCESS(cudaMemcpyAsync(values, sums, bytes, cudaMemcpyDeviceToHost, stream));
#pragma memcuda update host(sums[0 : n])
    }
  };
  graphOf(captured, [&] {
    increment<<<grid, 256, 0, captured>>>(source);
    std::thread(work).join();
  });
  EXPECT_SUCCESS(cudaStreamSynchronize(stream));
  EXPECT(matches(loose, 8 * n, [](int i) { return i + 1; }));
  EXPECT(matches(values, n, [](int i) { return i < n / 2 ? 1 : 4 * i; }));
}

constexpr int cells = 4096;
__device__ int table[cells];

__global__ void setEvenCells(int rounds) {
  unsigned value = globalX();
  for (int round = 0; round < rounds; ++round)
    value = value * 1664525 + 1013904223;
  table[2 * globalX()] = value | 1;
}

__global__ void setOddCellsLater() {
  dawdle();
  table[2 * globalX() + 1] = -1;
}

static void cpuWritesOnlyItsPartOfAVariable() {
  cudaStream_t stream = makeStream();
  setOddCellsLater<<<cells / 512, 256, 0, stream>>>();
#pragma memcuda launch device(cpu)
  setEvenCells<<<cells / 512, 256>>>(1 << 20);
  EXPECT_SUCCESS(cudaStreamSynchronize(stream));
  std::vector<int> result(cells);
  EXPECT_SUCCESS(cudaMemcpyFromSymbol(result.data(), table, sizeof table));
  for (int cell = 0; cell < cells; cell += 2)
    EXPECT(result[cell] % 2 != 0 && result[cell + 1] == -1);
}

__global__ void greet(int *values) {
  if (++values[globalX()] == 1)
    printf("from the kernel\n");
}

static void printingEndsWithTheStatement() {
  int *values = fenced(16 * n);
  std::string text = messagesOf([&] {
    int original = dup(STDOUT_FILENO);
    EXPECT(dup2(STDERR_FILENO, STDOUT_FILENO) >= 0);
#pragma memcuda launch
    greet<<<16 * grid, 256>>>(values);
    std::fflush(stdout);
    dup2(original, STDOUT_FILENO);
  });
  EXPECT(mentions(text, {"from the kernel"}));
}

__global__ void clearNegative(int *values) {
  if (values[globalX()] < 0)
    values[globalX()] = 0;
}

static void readOnlyRegistrationIsNotWritten() {
  int *values = fenced(n);
  EXPECT(mprotect(values, bytes, PROT_READ) == 0);
  if (cudaHostRegister(values, bytes, cudaHostRegisterReadOnly) == cudaErrorNotSupported)
    return void(cudaGetLastError());
#pragma memcuda data keep(values[0 : n])
  for (int round = 0; round < 2; ++round) {
#pragma memcuda launch
    clearNegative<<<grid, 256>>>(values);
  }
  EXPECT(matches(values, n, [](int i) { return i; }));
  EXPECT_SUCCESS(cudaHostUnregister(values));
}

static void writeCombinedMemoryUnderBothAddresses() {
  int *values = nullptr, *alias = nullptr, *sums = fenced(n);
  EXPECT_SUCCESS(cudaHostAlloc(&values, bytes, cudaHostAllocWriteCombined | cudaHostAllocMapped));
  EXPECT_SUCCESS(cudaHostGetDevicePointer(&alias, values, 0));
  std::fill(values, values + n, 3);
  for (const int *source : {values, alias}) {
#pragma memcuda launch
    addTo<<<grid, 256>>>(source, sums);
  }
  EXPECT(matches(sums, n, [](int i) { return i + 6; }));
}

/// Gives up after about a second, if the other kernel is not running beside it.
__global__ void meet(volatile int *arrived, int own, int *results) {
  arrived[own] = 1;
  for (long long start = clock64(); !arrived[1 - own] && clock64() - start < 2'000'000'000;) {
  }
  results[globalX()] = arrived[1 - own];
}

static void asyncLaunchesRunSideBySide() {
  int *arrived = onDevice(std::vector<int>(n).data());
  int *results[2] = {fenced(256), fenced(256)};
  // Loading a kernel, and making slots, may wait for those that are running.
  for (bool isRehearsal : {true, false}) {
    EXPECT_SUCCESS(cudaMemset(arrived, 0, 2 * sizeof(int)));
    for (int own : {0, 1}) {
      cudaStream_t stream = makeStream(cudaStreamDefault);
#pragma memcuda launch async
      meet<<<1, 256, 0, stream>>>(arrived, own, results[own]);
    }
    EXPECT_SUCCESS(cudaDeviceSynchronize());
    EXPECT(isRehearsal || (results[0][0] == 1 && results[1][0] == 1));
  }
}

template <class Function> static Function *driverFunction(const char *name, unsigned version) {
  void *address = nullptr;
  EXPECT_SUCCESS(cudaGetDriverEntryPointByVersion(name, &address, version, cudaEnableDefault));
  return reinterpret_cast<Function *>(address);
}

static void programsOwnContextIsRefused() {
  auto *create = driverFunction<CUresult(CUcontext *, unsigned, CUdevice)>("cuCtxCreate", 3020);
  auto *pop = driverFunction<CUresult(CUcontext *)>("cuCtxPopCurrent", 4000);
  int *values = fenced(n);
  auto launch = [&] {
#pragma memcuda launch
    increment<<<grid, 256>>>(values);
  };
  CUcontext own = nullptr, popped = nullptr;
  EXPECT(create(&own, 0, 0) == CUDA_SUCCESS);
  EXPECT(mentions(errorOf(launch), {"primary context"}));
  EXPECT(pop(&popped) == CUDA_SUCCESS && popped == own);
  launch();
  EXPECT(matches(values, n, [](int i) { return i + 1; }));
}

int main() {
  firstNonBlockingStreamFollowsReaders();
  poolMemoryOutlivesItsReaders();
  writerOfDeviceMemoryEndsWithItsStatement();
  graphFollowsHostCode();
  updateFollowsGraphDuringCapture();
  anotherThreadsCaptureSurvives();
  cpuWritesOnlyItsPartOfAVariable();
  printingEndsWithTheStatement();
  readOnlyRegistrationIsNotWritten();
  writeCombinedMemoryUnderBothAddresses();
  asyncLaunchesRunSideBySide();
  programsOwnContextIsRefused();
  return ok();
}
