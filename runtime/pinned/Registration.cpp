#include "runtime/pinned/Registration.h"

#include <cuda_runtime_api.h>

namespace memcuda::pinned {
namespace {

/// While this lives, CUDA calls neither break a graph capture nor leave an error where there was
/// none. An error that the program has not yet collected stays.
class Unobtrusive {
public:
  Unobtrusive() { cudaThreadExchangeStreamCaptureMode(&mode); }
  ~Unobtrusive() {
    cudaThreadExchangeStreamCaptureMode(&mode);
    if (pending == cudaSuccess)
      cudaGetLastError();
  }
  Unobtrusive(const Unobtrusive &) = delete;
  Unobtrusive &operator=(const Unobtrusive &) = delete;

private:
  cudaError_t pending = cudaPeekAtLastError();
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
};

bool isRegistered(void *address) {
  cudaPointerAttributes attributes{};
  return cudaPointerGetAttributes(&attributes, address) == cudaSuccess &&
         attributes.type == cudaMemoryTypeHost;
}

} // namespace

cudaError_t ensureRegistered(const Segment &segment) {
  Unobtrusive unobtrusive;
  void *begin = bytesAt(segment.range().begin);
  if (isRegistered(begin))
    return cudaSuccess;
  cudaError_t status =
      cudaHostRegister(begin, segment.bytes, cudaHostRegisterPortable | cudaHostRegisterMapped);
  // Another thread with a block in this segment may have been quicker.
  return status != cudaSuccess && isRegistered(begin) ? cudaSuccess : status;
}

bool unregister(const Segment &segment) {
  Unobtrusive unobtrusive;
  void *begin = bytesAt(segment.range().begin);
  cudaPointerAttributes attributes{};
  if (cudaPointerGetAttributes(&attributes, begin) != cudaSuccess)
    return false;
  return attributes.type == cudaMemoryTypeUnregistered || cudaHostUnregister(begin) == cudaSuccess;
}

} // namespace memcuda::pinned
