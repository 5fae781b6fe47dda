// The cudaMemcpy and cudaMemset families, and their stand-ins. Host memory is accepted where CUDA
// wants device memory, since a half-ported program has replaced some of its arrays.
#include "runtime/calls/AddressMap.h"
#include "runtime/calls/CopyWrap.h"

namespace memcuda::standin {
namespace {

CopyRequest describeCopy2D(void *to, size_t toPitch, const void *from, size_t fromPitch,
                           size_t width, size_t height, cudaMemcpyKind kind) {
  return {CopySide::plane(to, toPitch, height),
          CopySide::plane(from, fromPitch, height),
          {width, height, 1},
          kind};
}

CopyRequest describeCopy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
  return describeCopy2D(to, bytes, from, bytes, bytes, 1, kind);
}

CopyRequest describePeerCopy(void *to, int, const void *from, int, size_t bytes) {
  return describeCopy(to, from, bytes, cudaMemcpyDeviceToDevice);
}

/// With a CUDA array on either side, the width is in its elements.
size_t elementBytes(cudaArray_t array) {
  cudaChannelFormatDesc format = {};
  if (!array || !hooks::usesCuda() || cudaArrayGetInfo(&format, nullptr, nullptr, array))
    return 1;
  return (format.x + format.y + format.z + format.w) / 8;
}

template <typename Box> CopyRequest describeBox(const Box &box, cudaMemcpyKind kind) {
  cudaExtent extent = box.extent;
  extent.width *= elementBytes(box.dstArray ? box.dstArray : box.srcArray);
  return {box.dstArray ? CopySide::opaque() : CopySide{box.dstPtr, box.dstPos},
          box.srcArray ? CopySide::opaque() : CopySide{box.srcPtr, box.srcPos}, extent, kind};
}

CopyRequest describeCopy3D(const cudaMemcpy3DParms *box) {
  return box ? describeBox(*box, box->kind) : CopyRequest();
}

CopyRequest describePeerCopy3D(const cudaMemcpy3DPeerParms *box) {
  return box ? describeBox(*box, cudaMemcpyDeviceToDevice) : CopyRequest();
}

CopyRequest describeCopyToArray(cudaArray_t, size_t, size_t, const void *from, size_t pitch,
                                size_t width, size_t height, cudaMemcpyKind kind) {
  return {CopySide::opaque(), CopySide::plane(from, pitch, height), {width, height, 1}, kind};
}

CopyRequest describeCopyFromArray(void *to, size_t pitch, cudaArray_const_t, size_t, size_t,
                                  size_t width, size_t height, cudaMemcpyKind kind) {
  return {CopySide::plane(to, pitch, height), CopySide::opaque(), {width, height, 1}, kind};
}

CopyRequest describeSet3D(cudaPitchedPtr memory, int value, cudaExtent extent) {
  return {.to = {memory}, .extent = extent, .value = value};
}

CopyRequest describeSet2D(void *pointer, size_t pitch, int value, size_t width, size_t height) {
  return describeSet3D(CopySide::plane(pointer, pitch, height).memory, value, {width, height, 1});
}

CopyRequest describeSet(void *pointer, int value, size_t bytes) {
  return describeSet2D(pointer, bytes, value, bytes, 1);
}

/// Ordinary host memory has no known end.
bool leavesItsAllocation(const CopySide &side, cudaExtent extent) {
  std::optional<Block> block = addressMap().find(side.memory.ptr);
  return block && block->origin != Origin::Registered &&
         !block->holds(reinterpret_cast<uintptr_t>(side.memory.ptr), side.reach(extent));
}

cudaError_t carryOut(const CopyRequest &request) {
  // The stand-in creates no CUDA arrays.
  if (request.to.isOpaque || (request.from && request.from->isOpaque))
    return cudaErrorInvalidResourceHandle;
  if (cudaError_t error = request.check(); error || request.isEmpty())
    return error;
  if (leavesItsAllocation(request.to, request.extent) ||
      (request.from && leavesItsAllocation(*request.from, request.extent)))
    return cudaErrorInvalidValue;
  if (cudaError_t error = finishWork())
    return error;
  request.runOnHost();
  return cudaSuccess;
}

template <auto describe> struct StandInFor;
template <typename... Parameters, CopyRequest (*describe)(Parameters...)>
struct StandInFor<describe> {
  static cudaError_t call(Parameters... arguments) { return carryOut(describe(arguments...)); }
};
template <auto describe> constexpr auto standInFor = &StandInFor<describe>::call;

cudaError_t copy3D(const cudaMemcpy3DParms *box) {
  return box ? carryOut(describeCopy3D(box)) : cudaErrorInvalidValue;
}

cudaError_t copyPeer(void *to, int toDevice, const void *from, int fromDevice, size_t bytes) {
  if (!isDevice(toDevice) || !isDevice(fromDevice))
    return cudaErrorInvalidDevice;
  return copy(to, from, bytes, cudaMemcpyDeviceToDevice);
}

cudaError_t copyPeer3D(const cudaMemcpy3DPeerParms *box) {
  if (!box)
    return cudaErrorInvalidValue;
  if (!isDevice(box->dstDevice) || !isDevice(box->srcDevice))
    return cudaErrorInvalidDevice;
  return carryOut(describePeerCopy3D(box));
}

} // namespace

cudaError_t copy(void *destination, const void *source, size_t bytes, cudaMemcpyKind kind) {
  return carryOut(describeCopy(destination, source, bytes, kind));
}

MEMCUDA_WRAP_COPY(cudaMemcpy, 4, 5, describeCopy, copy)
MEMCUDA_WRAP_COPY(cudaMemcpy2D, 7, 8, describeCopy2D, standInFor<describeCopy2D>)
MEMCUDA_WRAP_COPY(cudaMemcpy3D, 1, 2, describeCopy3D, copy3D)
MEMCUDA_WRAP_PLAIN_COPY(cudaMemcpyPeer, 5, 6, describePeerCopy, copyPeer)
MEMCUDA_WRAP_COPY(cudaMemcpy3DPeer, 1, 2, describePeerCopy3D, copyPeer3D)
MEMCUDA_WRAP_COPY(cudaMemcpy2DToArray, 8, 9, describeCopyToArray, standInFor<describeCopyToArray>)
MEMCUDA_WRAP_COPY(cudaMemcpy2DFromArray, 8, 9, describeCopyFromArray,
                  standInFor<describeCopyFromArray>)
MEMCUDA_WRAP_COPY(cudaMemset, 3, 4, describeSet, standInFor<describeSet>)
MEMCUDA_WRAP_COPY(cudaMemset2D, 5, 6, describeSet2D, standInFor<describeSet2D>)
MEMCUDA_WRAP_COPY(cudaMemset3D, 3, 4, describeSet3D, standInFor<describeSet3D>)

} // namespace memcuda::standin
