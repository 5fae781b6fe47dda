// `__device__` and `__constant__` variables, which live in the storage that CPU kernels use.
#include "runtime/calls/AddressMap.h"
#include "runtime/calls/CopyWrap.h"

namespace memcuda::standin {
namespace {

/// Checks a copy between a variable and other memory. `hostKind` is its direction if that is the
/// host's.
cudaError_t checkCopy(std::span<std::byte> variable, size_t bytes, size_t offset,
                      cudaMemcpyKind kind, cudaMemcpyKind hostKind) {
  if (variable.empty())
    return cudaErrorInvalidSymbol;
  if (offset > variable.size() || bytes > variable.size() - offset)
    return cudaErrorInvalidValue;
  if (kind != hostKind && kind != cudaMemcpyDeviceToDevice && kind != cudaMemcpyDefault)
    return cudaErrorInvalidMemcpyDirection;
  return cudaSuccess;
}

cudaError_t copyTo(const void *symbol, const void *source, size_t bytes, size_t offset,
                   cudaMemcpyKind kind) {
  std::span<std::byte> variable = hooks::variableStorage(symbol);
  if (cudaError_t error = checkCopy(variable, bytes, offset, kind, cudaMemcpyHostToDevice))
    return error;
  return copy(variable.data() + offset, source, bytes, kind);
}

cudaError_t copyFrom(void *destination, const void *symbol, size_t bytes, size_t offset,
                     cudaMemcpyKind kind) {
  std::span<std::byte> variable = hooks::variableStorage(symbol);
  if (cudaError_t error = checkCopy(variable, bytes, offset, kind, cudaMemcpyDeviceToHost))
    return error;
  return copy(destination, variable.data() + offset, bytes, kind);
}

CopyRequest describeCopyTo(const void *, const void *source, size_t bytes, size_t,
                           cudaMemcpyKind kind) {
  // A direction that these calls refuse must not be made good.
  if (kind == cudaMemcpyHostToHost || kind == cudaMemcpyDeviceToHost)
    return {};
  return {CopySide::opaque(), CopySide::plane(source, bytes, 1), {bytes, 1, 1}, kind};
}

CopyRequest describeCopyFrom(void *destination, const void *, size_t bytes, size_t,
                             cudaMemcpyKind kind) {
  if (kind == cudaMemcpyHostToHost || kind == cudaMemcpyHostToDevice)
    return {};
  return {CopySide::plane(destination, bytes, 1), CopySide::opaque(), {bytes, 1, 1}, kind};
}

cudaError_t getAddress(void **address, const void *symbol) {
  std::span<std::byte> variable = hooks::variableStorage(symbol);
  if (variable.empty())
    return cudaErrorInvalidSymbol;
  // The program now holds a device pointer, which a launch must pass through.
  addressMap().adopt(Origin::Variable, variable);
  return deliver(address, variable.data());
}

cudaError_t getSize(size_t *bytes, const void *symbol) {
  std::span<std::byte> variable = hooks::variableStorage(symbol);
  return variable.empty() ? cudaErrorInvalidSymbol : deliver(bytes, variable.size());
}

} // namespace

MEMCUDA_WRAP_COPY(cudaMemcpyToSymbol, 5, 6, describeCopyTo, copyTo)
MEMCUDA_WRAP_COPY(cudaMemcpyFromSymbol, 5, 6, describeCopyFrom, copyFrom)
MEMCUDA_WRAP(cudaGetSymbolAddress, 2, answer<getAddress>)
MEMCUDA_WRAP(cudaGetSymbolSize, 2, answer<getSize>)

} // namespace memcuda::standin
