// A program's own allocation, copy and symbol calls behave as CUDA's do, with or without a GPU.
#include "calls_check.h"

#include <cstdint>
#include <thread>

__constant__ int table[8] = {1, 2, 3, 4, 5, 6, 7, 8};
__global__ void readTable(int *out) { out[threadIdx.x] = table[threadIdx.x]; }

static constexpr size_t count = 1000;
static constexpr size_t bytes = count * sizeof(int);

static bool aligned(const void *pointer) { return reinterpret_cast<uintptr_t>(pointer) % 256 == 0; }

static cudaMemoryType typeOf(const void *pointer) {
  cudaPointerAttributes attributes;
  EXPECT_SUCCESS(cudaPointerGetAttributes(&attributes, pointer));
  return attributes.type;
}

static std::vector<int> download(const int *device, size_t items) {
  std::vector<int> values(items);
  EXPECT_SUCCESS(cudaMemcpy(values.data(), device, items * sizeof(int), cudaMemcpyDeviceToHost));
  return values;
}

static void deviceMemory() {
  std::vector<int> values = noise(count, 1000);
  int *first, *second;
  EXPECT_SUCCESS(cudaMalloc(&first, bytes));
  EXPECT_SUCCESS(cudaMallocAsync(&second, bytes, nullptr));
  EXPECT(aligned(first) && aligned(second));
  EXPECT(typeOf(first + count - 1) == cudaMemoryTypeDevice);
  EXPECT(typeOf(values.data()) == cudaMemoryTypeUnregistered);

  EXPECT_SUCCESS(cudaMemcpy(first, values.data(), bytes, cudaMemcpyHostToDevice));
  EXPECT_SUCCESS(cudaMemcpyAsync(second, first, bytes, cudaMemcpyDefault));
  EXPECT_SUCCESS(cudaMemsetAsync(second + 1, 0xff, sizeof(int)));
  EXPECT_SUCCESS(cudaMemcpyPeer(first, 0, second, 0, bytes));
  values[1] = -1;
  EXPECT(download(first, count) == values);

  std::vector<int> large(count << 10);
  EXPECT_ERROR(cudaMemcpy(first, large.data(), bytes << 10, cudaMemcpyHostToDevice),
               cudaErrorInvalidValue);
  EXPECT_ERROR(cudaMemset(first, 0, bytes << 10), cudaErrorInvalidValue);
  EXPECT_ERROR(cudaMemcpy(nullptr, first, bytes, cudaMemcpyDeviceToHost), cudaErrorInvalidValue);
  EXPECT_ERROR(cudaMemcpy(first, second, bytes, static_cast<cudaMemcpyKind>(7)),
               cudaErrorInvalidMemcpyDirection);
  EXPECT_SUCCESS(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyHostToDevice));
  EXPECT(download(first, count) == values);

  EXPECT_ERROR(cudaFree(values.data()), cudaErrorInvalidValue);
  EXPECT_ERROR(cudaFree(first + 1), cudaErrorInvalidValue);
  EXPECT_SUCCESS(cudaFree(nullptr));
  EXPECT_SUCCESS(cudaFreeAsync(second, nullptr));
  EXPECT_SUCCESS(cudaFree(first));
  EXPECT_ERROR(cudaFree(first), cudaErrorInvalidValue);
}

static void capacity() {
  constexpr size_t held = 64 << 20;
  size_t left, total;
  void *memory;
  EXPECT_SUCCESS(cudaMalloc(&memory, held));
  EXPECT_SUCCESS(cudaMemGetInfo(&left, &total));
  // Other processes may share the card, so two readings cannot be compared.
  EXPECT(left + held <= total);
  EXPECT_SUCCESS(cudaFree(memory));
  EXPECT_ERROR(cudaMalloc(&memory, 2 * total), cudaErrorMemoryAllocation);
  EXPECT(cudaMalloc(&memory, 0) == cudaSuccess && memory == nullptr);

  cudaMemPool_t pool;
  uint64_t wanted = UINT64_MAX, threshold = 0;
  EXPECT_SUCCESS(cudaDeviceGetDefaultMemPool(&pool, 0));
  EXPECT_SUCCESS(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &wanted));
  EXPECT_SUCCESS(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
  EXPECT(threshold == wanted);
  EXPECT_SUCCESS(cudaMallocFromPoolAsync(&memory, bytes, pool, nullptr));
  EXPECT_SUCCESS(cudaFreeAsync(memory, nullptr));
}

static void hostMemory() {
  int *pinned, *mapped;
  unsigned flags;
  EXPECT_SUCCESS(cudaHostAlloc(&pinned, bytes, cudaHostAllocPortable | cudaHostAllocMapped));
  EXPECT(aligned(pinned) && typeOf(pinned) == cudaMemoryTypeHost);
  EXPECT(cudaHostGetFlags(&flags, pinned) == cudaSuccess && (flags & cudaHostAllocPortable));
  EXPECT(cudaHostGetDevicePointer(&mapped, pinned + 3, 0) == cudaSuccess && mapped == pinned + 3);
  EXPECT_SUCCESS(cudaFreeHost(pinned));

  std::vector<int> values(count);
  EXPECT_ERROR(cudaFreeHost(values.data()), cudaErrorInvalidValue);
  EXPECT_SUCCESS(cudaHostRegister(values.data(), bytes, cudaHostRegisterDefault));
  EXPECT(typeOf(&values[5]) == cudaMemoryTypeHost);
  EXPECT_ERROR(cudaHostRegister(values.data(), bytes, cudaHostRegisterDefault),
               cudaErrorHostMemoryAlreadyRegistered);
  EXPECT_SUCCESS(cudaHostUnregister(values.data()));
  EXPECT(typeOf(&values[5]) == cudaMemoryTypeUnregistered);
  EXPECT_ERROR(cudaHostUnregister(values.data()), cudaErrorHostMemoryNotRegistered);
}

static void managedMemory() {
  int *managed;
  EXPECT_SUCCESS(cudaMallocManaged(&managed, bytes));
  EXPECT(aligned(managed) && typeOf(managed) == cudaMemoryTypeManaged);
  managed[count - 1] = 42;
#if CUDART_VERSION >= 13000
  cudaMemLocation device{cudaMemLocationTypeDevice, 0};
  EXPECT_SUCCESS(cudaMemPrefetchAsync(managed, bytes, device, 0));
#else
  int device = 0;
  EXPECT_SUCCESS(cudaMemPrefetchAsync(managed, bytes, device));
#endif
  EXPECT_SUCCESS(cudaMemAdvise(managed, bytes, cudaMemAdviseSetAccessedBy, device));
  EXPECT_SUCCESS(cudaMemset(managed, 1, sizeof(int)));
  EXPECT_SUCCESS(cudaDeviceSynchronize());
  EXPECT(managed[0] == 0x01010101 && managed[count - 1] == 42);
  EXPECT_SUCCESS(cudaFree(managed));
}

static void planes() {
  constexpr size_t width = 50, height = 20, row = width * sizeof(int);
  std::vector<int> values = noise(width * height, 1000), result(values.size());
  int *device;
  size_t pitch;
  EXPECT_SUCCESS(cudaMallocPitch(&device, &pitch, row, height));
  EXPECT(pitch >= row && pitch % 256 == 0);
  EXPECT_SUCCESS(cudaMemcpy2D(device, pitch, values.data(), row, row, height, cudaMemcpyDefault));
  EXPECT_SUCCESS(cudaMemset2D(device + 2, pitch, 0, sizeof(int), height));
  EXPECT_SUCCESS(
      cudaMemcpy2DAsync(result.data(), row, device, pitch, row, height, cudaMemcpyDeviceToHost));
  EXPECT_SUCCESS(cudaDeviceSynchronize());
  for (size_t i = 0; i < values.size(); ++i)
    EXPECT(result[i] == (i % width == 2 ? 0 : values[i]));
  EXPECT_ERROR(
      cudaMemcpy2D(device, pitch, values.data(), row / 2, row, height, cudaMemcpyHostToDevice),
      cudaErrorInvalidPitchValue);
  EXPECT_SUCCESS(cudaFree(device));
}

static void volumes() {
  constexpr size_t side = 10, row = side * sizeof(int);
  std::vector<int> values = noise(side * side * side, 1000), result(values.size());
  cudaExtent whole = make_cudaExtent(row, side, side);
  cudaPitchedPtr device;
  EXPECT_SUCCESS(cudaMalloc3D(&device, whole));
  EXPECT_SUCCESS(cudaMemset3D(device, 0xff, whole));

  // A 4 x 3 x 2 box moves from (1, 2, 3) to (5, 6, 7).
  cudaMemcpy3DParms upload{};
  upload.srcPtr = make_cudaPitchedPtr(values.data(), row, side, side);
  upload.srcPos = make_cudaPos(sizeof(int), 2, 3);
  upload.dstPtr = device;
  upload.dstPos = make_cudaPos(5 * sizeof(int), 6, 7);
  upload.extent = make_cudaExtent(4 * sizeof(int), 3, 2);
  upload.kind = cudaMemcpyHostToDevice;
  EXPECT_SUCCESS(cudaMemcpy3DAsync(&upload));

  cudaMemcpy3DParms back{};
  back.srcPtr = device;
  back.dstPtr = make_cudaPitchedPtr(result.data(), row, side, side);
  back.extent = whole;
  back.kind = cudaMemcpyDeviceToHost;
  EXPECT_SUCCESS(cudaMemcpy3D(&back));
  for (size_t i = 0; i < result.size(); ++i) {
    size_t x = i % side, y = i / side % side, z = i / side / side;
    bool inBox = x >= 5 && x < 9 && y >= 6 && y < 9 && z >= 7 && z < 9;
    EXPECT(result[i] == (inBox ? values[i - 444] : -1));
  }
  upload.dstPos.z = 1 << 20;
  EXPECT_ERROR(cudaMemcpy3D(&upload), cudaErrorInvalidValue);
  EXPECT_SUCCESS(cudaFree(device.ptr));
}

static void symbols() {
  int pair[2] = {70, 80}, *address;
  size_t size;
  EXPECT(cudaGetSymbolSize(&size, table) == cudaSuccess && size == 8 * sizeof(int));
  EXPECT_SUCCESS(cudaMemcpyToSymbol(table, pair, sizeof pair, 6 * sizeof(int)));
  EXPECT_SUCCESS(cudaMemcpyFromSymbolAsync(pair, table, sizeof pair, 5 * sizeof(int)));
  EXPECT_SUCCESS(cudaDeviceSynchronize());
  EXPECT(pair[0] == 6 && pair[1] == 70);
  EXPECT_SUCCESS(cudaGetSymbolAddress(reinterpret_cast<void **>(&address), table));
  EXPECT(typeOf(address) == cudaMemoryTypeDevice);
  EXPECT(download(address, 8) == std::vector<int>({1, 2, 3, 4, 5, 6, 70, 80}));

  EXPECT_ERROR(cudaMemcpyToSymbol(table, pair, sizeof pair, 7 * sizeof(int)),
               cudaErrorInvalidValue);
  EXPECT_ERROR(cudaMemcpyToSymbol(table, pair, sizeof pair, 0, cudaMemcpyDeviceToHost),
               cudaErrorInvalidMemcpyDirection);
  EXPECT_ERROR(cudaGetSymbolSize(&size, pair), cudaErrorInvalidSymbol);
}

static void manyThreads() {
  std::vector<std::thread> threads;
  for (unsigned seed = 1; seed <= 4; ++seed)
    threads.emplace_back([seed] {
      std::vector<int> values = noise(count, 1000, seed);
      for (int round = 0; round < 200; ++round) {
        int *device;
        EXPECT_SUCCESS(cudaMalloc(&device, bytes));
        EXPECT_SUCCESS(cudaMemcpy(device, values.data(), bytes, cudaMemcpyHostToDevice));
        EXPECT(download(device, count) == values);
        EXPECT_SUCCESS(cudaFree(device));
      }
    });
  for (std::thread &thread : threads)
    thread.join();
}

int main() {
  deviceMemory();
  capacity();
  hostMemory();
  managedMemory();
  planes();
  volumes();
  symbols();
  manyThreads();
  EXPECT_SUCCESS(cudaGetLastError());
  return ok();
}
