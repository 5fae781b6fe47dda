// Allocating, registering and freeing memory.
#include "runtime/calls/AddressMap.h"
#include "runtime/calls/StandInInternal.h"
#include "runtime/residency/Residency.h"
#include "runtime/support/Failure.h"

#include <memcuda/launch.h>

namespace memcuda::standin {
namespace {

/// Handles an allocation of device memory. The runtime's pool must not starve the program.
template <auto standIn, typename... Parameters>
cudaError_t reclaiming(cudaError_t (*real)(Parameters...),
                       std::type_identity_t<Parameters>... arguments) {
  cudaError_t error = answer<standIn>(real, arguments...);
  while (error == cudaErrorMemoryAllocation && hooks::usesCuda() &&
         (hooks::releaseIdleGpuMemory() || hooks::evictKeptData())) {
    cudaGetLastError();
    error = real(arguments...);
  }
  return error;
}

/// Handles an allocation of pinned memory, whose extent then bounds launches as `malloc`'s does.
template <auto standIn, typename... Flags>
cudaError_t noting(cudaError_t (*real)(void **, size_t, Flags...), void **pointer, size_t bytes,
                   std::type_identity_t<Flags>... flags) {
  cudaError_t error = answer<standIn>(real, pointer, bytes, flags...);
  if (error == cudaSuccess && bytes != 0)
    abi::noteHeapBlock(*pointer, bytes);
  return error;
}

cudaError_t allocate(void **pointer, Origin origin, size_t bytes, unsigned flags = 0) {
  if (!pointer)
    return cudaErrorInvalidValue;
  *pointer = bytes == 0 ? nullptr : addressMap().allocate(origin, bytes, flags);
  return *pointer || bytes == 0 ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t release(void *pointer, std::initializer_list<Origin> origins, cudaError_t ifUnknown) {
  cudaError_t status = finishWork();
  return !pointer || addressMap().release(pointer, origins) ? status : ifUnknown;
}

cudaError_t allocateDevice(void **pointer, size_t bytes) {
  return allocate(pointer, Origin::Device, bytes);
}

cudaError_t allocateFromCurrentPool(void **pointer, size_t bytes) {
  return allocate(pointer, Origin::Pool, bytes);
}

cudaError_t allocateFromPool(void **pointer, size_t bytes, cudaMemPool_t pool) {
  return isPool(pool) ? allocateFromCurrentPool(pointer, bytes) : cudaErrorInvalidValue;
}

cudaError_t allocatePitched(void **pointer, size_t *pitch, size_t width, size_t height) {
  if (!pitch)
    return cudaErrorInvalidValue;
  size_t padding = -width % AddressMap::alignment;
  size_t bytes = 0;
  if (__builtin_add_overflow(width, padding, pitch) ||
      __builtin_mul_overflow(*pitch, height, &bytes))
    return cudaErrorMemoryAllocation;
  return allocateDevice(pointer, bytes);
}

cudaError_t allocate3D(cudaPitchedPtr *result, cudaExtent extent) {
  if (!result)
    return cudaErrorInvalidValue;
  size_t rows = 0;
  if (__builtin_mul_overflow(extent.height, extent.depth, &rows))
    return cudaErrorMemoryAllocation;
  result->xsize = extent.width;
  result->ysize = extent.height;
  return allocatePitched(&result->ptr, &result->pitch, extent.width, rows);
}

cudaError_t allocateManaged(void **pointer, size_t bytes, unsigned flags) {
  if (flags != cudaMemAttachGlobal && flags != cudaMemAttachHost)
    return cudaErrorInvalidValue;
  return allocate(pointer, Origin::Managed, bytes);
}

cudaError_t freeDevice(void *pointer) {
  return release(pointer, {Origin::Device, Origin::Pool, Origin::Managed}, cudaErrorInvalidValue);
}

/// CUDA frees a pool's memory without waiting for what other streams are reading.
template <auto standIn, typename... Parameters>
cudaError_t afterReaders(cudaError_t (*real)(Parameters...),
                         std::type_identity_t<Parameters>... arguments) {
  // After a fault, the call itself fails.
  failureOf(residency::awaitDeviceReaders);
  return answer<standIn>(real, arguments...);
}

cudaError_t getMemoryInfo(size_t *freeBytes, size_t *totalBytes) {
  if (freeBytes)
    *freeBytes = addressMap().freeBytes();
  if (totalBytes)
    *totalBytes = deviceModel().totalGlobalMem;
  return cudaSuccess;
}

cudaError_t allocatePinnedWithFlags(void **pointer, size_t bytes, unsigned flags) {
  if (!hasOnly(flags, cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined))
    return cudaErrorInvalidValue;
  // With unified addressing, all pinned memory is mapped.
  return allocate(pointer, Origin::Pinned, bytes, flags | cudaHostAllocMapped);
}

cudaError_t allocatePinned(void **pointer, size_t bytes) {
  return allocatePinnedWithFlags(pointer, bytes, cudaHostAllocDefault);
}

cudaError_t freePinned(void *pointer) {
  return release(pointer, {Origin::Pinned}, cudaErrorInvalidValue);
}

cudaError_t registerHost(void *pointer, size_t bytes, unsigned flags) {
  if (!pointer || bytes == 0 || bytes > UINTPTR_MAX - reinterpret_cast<uintptr_t>(pointer) ||
      !hasOnly(flags, cudaHostRegisterPortable | cudaHostRegisterMapped | cudaHostRegisterIoMemory |
                          cudaHostRegisterReadOnly))
    return cudaErrorInvalidValue;
  return addressMap().adopt(Origin::Registered, {static_cast<std::byte *>(pointer), bytes},
                            (flags & cudaHostRegisterPortable) | cudaHostAllocMapped)
             ? cudaSuccess
             : cudaErrorHostMemoryAlreadyRegistered;
}

cudaError_t unregisterHost(void *pointer) {
  return pointer ? release(pointer, {Origin::Registered}, cudaErrorHostMemoryNotRegistered)
                 : cudaErrorInvalidValue;
}

} // namespace

MEMCUDA_WRAP(cudaMalloc, 2, reclaiming<allocateDevice>)
MEMCUDA_WRAP_PTSZ(cudaMallocAsync, 3, reclaiming<inStream<allocateFromCurrentPool>>)
MEMCUDA_WRAP_PTSZ(cudaMallocFromPoolAsync, 4, reclaiming<inStream<allocateFromPool>>)
MEMCUDA_WRAP(cudaMallocPitch, 4, reclaiming<allocatePitched>)
MEMCUDA_WRAP(cudaMalloc3D, 2, reclaiming<allocate3D>)
MEMCUDA_WRAP(cudaMallocManaged, 3, reclaiming<allocateManaged>)
MEMCUDA_WRAP(cudaFree, 1, afterReaders<freeDevice>)
MEMCUDA_WRAP_PTSZ(cudaFreeAsync, 2, afterReaders<inStream<freeDevice>>)
MEMCUDA_WRAP(cudaMemGetInfo, 2, answer<getMemoryInfo>)
MEMCUDA_WRAP(cudaMallocHost, 2, noting<allocatePinned>)
MEMCUDA_WRAP(cudaHostAlloc, 3, noting<allocatePinnedWithFlags>)
MEMCUDA_WRAP(cudaFreeHost, 1, answer<freePinned>)
MEMCUDA_WRAP(cudaHostRegister, 3, answer<registerHost>)
MEMCUDA_WRAP(cudaHostUnregister, 1, answer<unregisterHost>)

} // namespace memcuda::standin
