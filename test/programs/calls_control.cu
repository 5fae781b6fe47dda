// A program's own error, stream, event and device calls behave as CUDA's do, with or without a GPU.
#include "calls_check.h"

#include <chrono>
#include <string>
#include <thread>

__global__ void fill(int *out) { out[threadIdx.x] = 1; }

/// Uses CUDA before `main` starts and after it ends.
static struct Resident {
  Resident() { status = cudaMalloc(&memory, 100); }
  ~Resident() {
    cudaError_t error = cudaDeviceSynchronize();
    if (error != cudaSuccess && error != cudaErrorCudartUnloading)
      std::abort();
  }
  void *memory = nullptr;
  cudaError_t status;
} resident; // NOLINT(bugprone-throwing-static-initialization): running before main is the point.

static void lastError() {
  EXPECT(cudaSetDevice(-1) == cudaErrorInvalidDevice);
  EXPECT_SUCCESS(cudaDeviceSynchronize());
  std::thread([] { EXPECT_SUCCESS(cudaGetLastError()); }).join();
  EXPECT(cudaPeekAtLastError() == cudaErrorInvalidDevice);
  EXPECT(cudaGetLastError() == cudaErrorInvalidDevice);
  EXPECT_SUCCESS(cudaPeekAtLastError());
  EXPECT(std::string(cudaGetErrorName(cudaErrorInvalidDevice)) == "cudaErrorInvalidDevice");
}

static void streams() {
  int least, greatest, priority;
  unsigned flags;
  cudaStream_t stream;
  cudaStreamCaptureStatus capture;
  EXPECT_ERROR(cudaStreamCreateWithFlags(&stream, 0x80), cudaErrorInvalidValue);
  EXPECT_SUCCESS(cudaDeviceGetStreamPriorityRange(&least, &greatest));
  EXPECT(greatest < least);
  EXPECT_SUCCESS(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, greatest - 10));
  EXPECT(cudaStreamGetPriority(stream, &priority) == cudaSuccess && priority == greatest);
  EXPECT(cudaStreamGetFlags(stream, &flags) == cudaSuccess && flags == cudaStreamNonBlocking);
  EXPECT_SUCCESS(cudaStreamIsCapturing(stream, &capture));
  EXPECT(capture == cudaStreamCaptureStatusNone);

  std::string order;
  auto function = [](void *text) { *static_cast<std::string *>(text) += "function "; };
  auto callback = [](cudaStream_t, cudaError_t status, void *text) {
    *static_cast<std::string *>(text) += status == cudaSuccess ? "callback" : "failure";
  };
  EXPECT_SUCCESS(cudaLaunchHostFunc(stream, function, &order));
  EXPECT_SUCCESS(cudaStreamAddCallback(stream, callback, &order, 0));
  EXPECT_SUCCESS(cudaStreamSynchronize(stream));
  EXPECT(order == "function callback");
  EXPECT_SUCCESS(cudaStreamQuery(stream));
  EXPECT_SUCCESS(cudaStreamDestroy(stream));
  EXPECT_SUCCESS(cudaStreamSynchronize(cudaStreamPerThread));
  EXPECT_SUCCESS(cudaStreamSynchronize(cudaStreamLegacy));
}

static void events() {
  cudaEvent_t start, stop, untimed;
  float milliseconds;
  EXPECT_SUCCESS(cudaEventCreate(&start));
  EXPECT_SUCCESS(cudaEventCreateWithFlags(&stop, cudaEventBlockingSync));
  EXPECT_SUCCESS(cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming));
  EXPECT_SUCCESS(cudaEventRecord(start));
  EXPECT_SUCCESS(cudaEventSynchronize(start));
  EXPECT_ERROR(cudaEventElapsedTime(&milliseconds, start, stop), cudaErrorInvalidResourceHandle);

  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  EXPECT_SUCCESS(cudaEventRecord(untimed));
  EXPECT_SUCCESS(cudaStreamWaitEvent(cudaStreamPerThread, untimed));
  EXPECT_SUCCESS(cudaEventRecord(stop, cudaStreamPerThread));
  EXPECT_SUCCESS(cudaEventSynchronize(stop));
  EXPECT_SUCCESS(cudaEventQuery(untimed));
  EXPECT_SUCCESS(cudaEventElapsedTime(&milliseconds, start, stop));
  EXPECT(milliseconds > 19 && milliseconds < 19000);
  EXPECT_ERROR(cudaEventElapsedTime(&milliseconds, start, untimed), cudaErrorInvalidResourceHandle);
  for (cudaEvent_t event : {start, stop, untimed})
    EXPECT_SUCCESS(cudaEventDestroy(event));
}

static int attribute(cudaDeviceAttr name, int device) {
  int value;
  EXPECT_SUCCESS(cudaDeviceGetAttribute(&value, name, device));
  return value;
}

static void devices() {
  int count, current, version;
  cudaDeviceProp properties;
  EXPECT(cudaGetDeviceCount(&count) == cudaSuccess && count >= 1);
  EXPECT_ERROR(cudaSetDevice(count), cudaErrorInvalidDevice);
  EXPECT_ERROR(cudaGetDeviceProperties(&properties, count), cudaErrorInvalidDevice);
  for (int device = count - 1; device >= 0; --device) {
    EXPECT_SUCCESS(cudaSetDevice(device));
    EXPECT(cudaGetDevice(&current) == cudaSuccess && current == device);
    EXPECT_SUCCESS(cudaGetDeviceProperties(&properties, device));
    EXPECT(properties.name[0] != 0 && properties.major >= 7 && properties.warpSize == 32);
    EXPECT(properties.multiProcessorCount > 0 && properties.maxThreadsPerBlock == 1024);
    EXPECT(attribute(cudaDevAttrMultiProcessorCount, device) == properties.multiProcessorCount);
    EXPECT(attribute(cudaDevAttrMaxGridDimY, device) == properties.maxGridSize[1]);
    EXPECT(attribute(cudaDevAttrPciBusId, device) == properties.pciBusID);
    EXPECT(attribute(cudaDevAttrMaxSharedMemoryPerBlock, device) == 48 << 10);
    EXPECT(attribute(cudaDevAttrClockRate, device) > 0);
  }
  EXPECT(cudaDriverGetVersion(&version) == cudaSuccess && version >= 12000);

  size_t heapBytes;
  int selfAccess;
  EXPECT_SUCCESS(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 32 << 20));
  EXPECT_SUCCESS(cudaDeviceGetLimit(&heapBytes, cudaLimitMallocHeapSize));
  EXPECT(heapBytes == 32 << 20);
  EXPECT_SUCCESS(cudaDeviceSetCacheConfig(cudaFuncCachePreferNone));
  EXPECT(cudaDeviceCanAccessPeer(&selfAccess, 0, 0) == cudaSuccess && !selfAccess);
}

static void occupancy() {
  int threads = attribute(cudaDevAttrMaxThreadsPerMultiProcessor, 0);
  int sharedBytes = attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor, 0);
  int active, grid, block;
  size_t available;
  EXPECT_SUCCESS(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&active, fill, 256, 0));
  EXPECT(active == threads / 256);
  EXPECT_SUCCESS(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&active, fill, 32, 40 << 10));
  EXPECT(active >= 1 && active <= sharedBytes / (40 << 10));
  EXPECT_SUCCESS(cudaOccupancyAvailableDynamicSMemPerBlock(&available, fill, 1, 128));
  EXPECT(available >= 48 << 10);
  EXPECT_SUCCESS(cudaOccupancyMaxPotentialBlockSize(&grid, &block, fill));
  EXPECT(grid * block == threads * attribute(cudaDevAttrMultiProcessorCount, 0));

  cudaFuncAttributes attributes;
  cudaFuncAttribute limit = cudaFuncAttributeMaxDynamicSharedMemorySize;
  EXPECT_SUCCESS(cudaFuncSetAttribute(fill, limit, 60 << 10));
  EXPECT_ERROR(cudaFuncSetAttribute(fill, limit, 2 * sharedBytes), cudaErrorInvalidValue);
  EXPECT_SUCCESS(cudaFuncGetAttributes(&attributes, fill));
  EXPECT(attributes.maxDynamicSharedSizeBytes == 60 << 10 && attributes.maxThreadsPerBlock == 1024);
  EXPECT(cudaFuncGetAttributes(&attributes, lastError) != cudaSuccess);
  EXPECT(cudaGetLastError() != cudaSuccess);
}

__device__ int startsAsSeven = 7;
__device__ int startsAsZeros[5000];

__global__ void changeVariables() {
  ++startsAsSeven;
  ++startsAsZeros[4999];
}

template <typename Variable> static int valueOf(const Variable &variable, size_t index = 0) {
  int value = -1;
  EXPECT_SUCCESS(cudaMemcpyFromSymbol(&value, variable, sizeof value, index * sizeof value));
  return value;
}

static void reset() {
  cudaPointerAttributes attributes;
  EXPECT_SUCCESS(cudaPointerGetAttributes(&attributes, resident.memory));
  EXPECT(attributes.type == cudaMemoryTypeDevice);
  int *pooled = nullptr;
  EXPECT_SUCCESS(cudaMallocAsync(&pooled, 1 << 20, nullptr));
#pragma memcuda launch
  changeVariables<<<1, 1>>>();
  EXPECT(valueOf(startsAsSeven) == 8 && valueOf(startsAsZeros, 4999) == 1);

  EXPECT_SUCCESS(cudaDeviceReset());
  // This comes first, since the next context may use the address for something else.
  EXPECT_SUCCESS(cudaPointerGetAttributes(&attributes, resident.memory));
  EXPECT(attributes.type == cudaMemoryTypeUnregistered);
  EXPECT(valueOf(startsAsSeven) == 7 && valueOf(startsAsZeros, 4999) == 0);
  // What a pool gave out outlives the reset.
  EXPECT_SUCCESS(cudaMemset(pooled, 1, 1 << 20));
  // Freeing it does not wait.
  EXPECT_SUCCESS(cudaDeviceSynchronize());
  EXPECT_SUCCESS(cudaFree(pooled));
  EXPECT_SUCCESS(cudaMalloc(&resident.memory, 100));
}

int main() {
  EXPECT_SUCCESS(resident.status);
  lastError();
  streams();
  events();
  devices();
  occupancy();
  reset();
  return ok();
}
