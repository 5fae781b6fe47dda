// Questions about pointers, and hints about managed memory, which are checked and have no effect.
#include "runtime/calls/AddressMap.h"
#include "runtime/calls/StandInInternal.h"
#include "runtime/devices/EmulatedGpu.h"

namespace memcuda::standin {
namespace {

cudaError_t getAttributes(cudaPointerAttributes *result, const void *pointer) {
  void *address = const_cast<void *>(pointer);
  std::optional<Block> block = addressMap().find(pointer);
  if (!block && !EmulatedGpu::reservationAround(addressOf(pointer)).empty())
    return deliver(result, {cudaMemoryTypeDevice, currentDevice(), address, nullptr});
  if (!block)
    return deliver(result, {cudaMemoryTypeUnregistered, cudaInvalidDeviceId, nullptr, address});
  if (block->kind() == MemoryKind::Device)
    return deliver(result, {cudaMemoryTypeDevice, block->device, address, nullptr});
  cudaMemoryType type =
      block->kind() == MemoryKind::Managed ? cudaMemoryTypeManaged : cudaMemoryTypeHost;
  return deliver(result, {type, block->device, address, address});
}

cudaError_t getDevicePointer(void **result, void *pointer, unsigned flags) {
  std::optional<Block> block = addressMap().find(pointer);
  if (flags != 0 || !block || block->kind() == MemoryKind::Device)
    return cudaErrorInvalidValue;
  return deliver(result, pointer);
}

cudaError_t getHostFlags(unsigned *flags, void *pointer) {
  std::optional<Block> block = addressMap().find(pointer);
  return block && block->kind() == MemoryKind::Pinned ? deliver(flags, block->flags)
                                                      : cudaErrorInvalidValue;
}

/// An unknown address passes: it may be a `__managed__` variable, and GPUs that can reach pageable
/// memory take hints about that too.
cudaError_t checkManaged(const void *pointer, size_t bytes) {
  std::optional<Block> block = addressMap().find(pointer);
  bool valid = block ? block->kind() == MemoryKind::Managed &&
                           block->holds(reinterpret_cast<uintptr_t>(pointer), bytes)
                     : pointer != nullptr;
  return valid ? cudaSuccess : cudaErrorInvalidValue;
}

#if CUDART_VERSION >= 13000
using Location = cudaMemLocation;
bool exists(Location location) {
  return location.type != cudaMemLocationTypeDevice || isDevice(location.id);
}
#else
using Location = int;
bool exists(Location location) { return location == cudaCpuDeviceId || isDevice(location); }
#endif

cudaError_t prefetch(const void *pointer, size_t bytes, Location location) {
  return exists(location) ? checkManaged(pointer, bytes) : cudaErrorInvalidDevice;
}

[[maybe_unused]] cudaError_t prefetchWithFlags(const void *pointer, size_t bytes, Location location,
                                               unsigned flags) {
  return flags == 0 ? prefetch(pointer, bytes, location) : cudaErrorInvalidValue;
}

cudaError_t advise(const void *pointer, size_t bytes, cudaMemoryAdvise advice, Location location) {
  switch (advice) {
  case cudaMemAdviseSetReadMostly:
  case cudaMemAdviseUnsetReadMostly:
  case cudaMemAdviseUnsetPreferredLocation:
    return checkManaged(pointer, bytes);
  case cudaMemAdviseSetPreferredLocation:
  case cudaMemAdviseSetAccessedBy:
  case cudaMemAdviseUnsetAccessedBy:
    return prefetch(pointer, bytes, location);
  }
  return cudaErrorInvalidValue;
}

cudaError_t attach(cudaStream_t stream, void *pointer, size_t bytes, unsigned flags) {
  if (flags != cudaMemAttachGlobal && flags != cudaMemAttachHost && flags != cudaMemAttachSingle)
    return cudaErrorInvalidValue;
  return inStream<checkManaged>(pointer, bytes, stream);
}

} // namespace

MEMCUDA_WRAP(cudaPointerGetAttributes, 2, answer<getAttributes>)
MEMCUDA_WRAP(cudaHostGetDevicePointer, 3, answer<getDevicePointer>)
MEMCUDA_WRAP(cudaHostGetFlags, 2, answer<getHostFlags>)
MEMCUDA_WRAP(cudaMemAdvise, 4, answer<advise>)
MEMCUDA_WRAP_PTSZ(cudaStreamAttachMemAsync, 4, answer<attach>)
#if CUDART_VERSION >= 13000
MEMCUDA_WRAP_PTSZ(cudaMemPrefetchAsync, 5, answer<inStream<prefetchWithFlags>>)
#else
MEMCUDA_WRAP_PTSZ(cudaMemPrefetchAsync, 4, answer<inStream<prefetch>>)
#endif

} // namespace memcuda::standin
