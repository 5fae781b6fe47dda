// The cudaMemcpy and cudaMemset families. Every form becomes a 3-D one. Host memory is accepted
// where CUDA wants device memory, since a half-ported program has replaced some of its arrays.
#include "runtime/calls/AddressMap.h"
#include "runtime/calls/StandInInternal.h"

#include <cstring>

namespace memcuda::standin {
namespace {

/// `a * b + c`, or `SIZE_MAX`, which no allocation holds.
size_t saturatingMultiplyAdd(size_t a, size_t b, size_t c) {
  size_t result = 0;
  bool overflows =
      __builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, c, &result);
  return overflows ? SIZE_MAX : result;
}

/// One side of a transfer: pitched memory, and the corner at which the transfer starts.
struct Side {
  cudaPitchedPtr memory;
  cudaPos corner = {};

  size_t offsetOfRow(size_t y, size_t z) const {
    size_t row = saturatingMultiplyAdd(corner.z + z, memory.ysize, corner.y + y);
    return saturatingMultiplyAdd(row, memory.pitch, corner.x);
  }

  std::byte *row(size_t y, size_t z) const {
    return static_cast<std::byte *>(memory.ptr) + offsetOfRow(y, z);
  }

  bool rowsOverlap(cudaExtent extent) const {
    return (extent.height > 1 || extent.depth > 1) && extent.width > memory.pitch;
  }

  /// False only if the transfer surely leaves the memory. Ordinary host memory has no known end.
  bool holds(cudaExtent extent) const {
    if (!memory.ptr || (extent.depth > 1 && corner.y + extent.height > memory.ysize))
      return false;
    auto address = reinterpret_cast<uintptr_t>(memory.ptr);
    size_t bytes =
        saturatingMultiplyAdd(1, offsetOfRow(extent.height - 1, extent.depth - 1), extent.width);
    std::optional<Block> block = addressMap().find(memory.ptr);
    if (block && block->origin != Origin::Registered)
      return block->holds(address, bytes);
    return bytes <= UINTPTR_MAX - address;
  }
};

Side plane(const void *pointer, size_t pitch, size_t height) {
  return {{const_cast<void *>(pointer), pitch, pitch, height}};
}

bool isEmpty(cudaExtent extent) {
  return extent.width == 0 || extent.height == 0 || extent.depth == 0;
}

template <typename Action> cudaError_t forEachRow(cudaExtent extent, Action action) {
  if (cudaError_t error = finishWork())
    return error;
  for (size_t z = 0; z < extent.depth; ++z)
    for (size_t y = 0; y < extent.height; ++y)
      action(y, z);
  return cudaSuccess;
}

cudaError_t copyBox(const Side &to, const Side &from, cudaExtent extent, cudaMemcpyKind kind) {
  if (static_cast<unsigned>(kind) > cudaMemcpyDefault)
    return cudaErrorInvalidMemcpyDirection;
  if (isEmpty(extent))
    return cudaSuccess;
  if (to.rowsOverlap(extent) || from.rowsOverlap(extent))
    return cudaErrorInvalidPitchValue;
  if (!to.holds(extent) || !from.holds(extent))
    return cudaErrorInvalidValue;
  return forEachRow(extent, [&](size_t y, size_t z) {
    std::memmove(to.row(y, z), from.row(y, z), extent.width);
  });
}

cudaError_t copy2D(void *destination, size_t destinationPitch, const void *source,
                   size_t sourcePitch, size_t width, size_t height, cudaMemcpyKind kind) {
  return copyBox(plane(destination, destinationPitch, height), plane(source, sourcePitch, height),
                 {width, height, 1}, kind);
}

template <typename Request> cudaError_t copyRequest(const Request &request, cudaMemcpyKind kind) {
  // The stand-in creates no CUDA arrays.
  if (request.dstArray || request.srcArray)
    return cudaErrorInvalidResourceHandle;
  return copyBox({request.dstPtr, request.dstPos}, {request.srcPtr, request.srcPos}, request.extent,
                 kind);
}

cudaError_t copy3D(const cudaMemcpy3DParms *request) {
  return request ? copyRequest(*request, request->kind) : cudaErrorInvalidValue;
}

cudaError_t copyPeer(void *destination, int destinationDevice, const void *source, int sourceDevice,
                     size_t bytes) {
  if (!isDevice(destinationDevice) || !isDevice(sourceDevice))
    return cudaErrorInvalidDevice;
  return copy(destination, source, bytes, cudaMemcpyDeviceToDevice);
}

cudaError_t copyPeer3D(const cudaMemcpy3DPeerParms *request) {
  if (!request)
    return cudaErrorInvalidValue;
  if (!isDevice(request->dstDevice) || !isDevice(request->srcDevice))
    return cudaErrorInvalidDevice;
  return copyRequest(*request, cudaMemcpyDeviceToDevice);
}

cudaError_t set3D(cudaPitchedPtr memory, int value, cudaExtent extent) {
  if (isEmpty(extent))
    return cudaSuccess;
  Side to{memory};
  if (to.rowsOverlap(extent) || !to.holds(extent))
    return cudaErrorInvalidValue;
  return forEachRow(extent,
                    [&](size_t y, size_t z) { std::memset(to.row(y, z), value, extent.width); });
}

cudaError_t set2D(void *pointer, size_t pitch, int value, size_t width, size_t height) {
  return set3D(plane(pointer, pitch, height).memory, value, {width, height, 1});
}

cudaError_t set(void *pointer, int value, size_t bytes) {
  return set2D(pointer, bytes, value, bytes, 1);
}

} // namespace

cudaError_t copy(void *destination, const void *source, size_t bytes, cudaMemcpyKind kind) {
  return copy2D(destination, bytes, source, bytes, bytes, 1, kind);
}

MEMCUDA_WRAP_PTDS(cudaMemcpy, 4, answer<copy>)
MEMCUDA_WRAP_PTDS(cudaMemcpy2D, 7, answer<copy2D>)
MEMCUDA_WRAP_PTDS(cudaMemcpy3D, 1, answer<copy3D>)
MEMCUDA_WRAP(cudaMemcpyPeer, 5, answer<copyPeer>)
MEMCUDA_WRAP_PTDS(cudaMemcpy3DPeer, 1, answer<copyPeer3D>)
MEMCUDA_WRAP_PTDS(cudaMemset, 3, answer<set>)
MEMCUDA_WRAP_PTDS(cudaMemset2D, 5, answer<set2D>)
MEMCUDA_WRAP_PTDS(cudaMemset3D, 3, answer<set3D>)

MEMCUDA_WRAP_PTSZ(cudaMemcpyAsync, 5, answer<inStream<copy>>)
MEMCUDA_WRAP_PTSZ(cudaMemcpy2DAsync, 8, answer<inStream<copy2D>>)
MEMCUDA_WRAP_PTSZ(cudaMemcpy3DAsync, 2, answer<inStream<copy3D>>)
MEMCUDA_WRAP(cudaMemcpyPeerAsync, 6, answer<inStream<copyPeer>>)
MEMCUDA_WRAP_PTSZ(cudaMemcpy3DPeerAsync, 2, answer<inStream<copyPeer3D>>)
MEMCUDA_WRAP_PTSZ(cudaMemsetAsync, 4, answer<inStream<set>>)
MEMCUDA_WRAP_PTSZ(cudaMemset2DAsync, 6, answer<inStream<set2D>>)
MEMCUDA_WRAP_PTSZ(cudaMemset3DAsync, 4, answer<inStream<set3D>>)

} // namespace memcuda::standin
