// Kernel attributes and occupancy. Every kernel counts as a light one that any block size suits.
#include "runtime/calls/StandInInternal.h"

#include <algorithm>
#include <cuda_occupancy.h>
#include <map>
#include <mutex>

namespace memcuda::standin {
namespace {

struct Kernels {
  std::mutex mutex;
  std::map<const void *, cudaFuncAttributes> attributes;
};

cudaFuncAttributes initialAttributes() {
  const cudaDeviceProp &model = deviceModel();
  int version = model.major * 10 + model.minor;
  return {.maxThreadsPerBlock = model.maxThreadsPerBlock,
          .numRegs = model.regsPerMultiprocessor / model.maxThreadsPerMultiProcessor,
          .ptxVersion = version,
          .binaryVersion = version,
          .maxDynamicSharedSizeBytes = static_cast<int>(model.sharedMemPerBlock),
          .preferredShmemCarveout = cudaSharedmemCarveoutDefault};
}

/// Calls `use` on a kernel's attributes, under their lock.
template <typename Use> cudaError_t withAttributes(const void *kernel, Use use) {
  if (!hooks::isKernel(kernel))
    return cudaErrorInvalidDeviceFunction;
  auto &kernels = processWide<Kernels>();
  std::lock_guard lock(kernels.mutex);
  return use(kernels.attributes.try_emplace(kernel, initialAttributes()).first->second);
}

cudaError_t getAttributes(cudaFuncAttributes *result, const void *kernel) {
  return withAttributes(
      kernel, [&](const cudaFuncAttributes &attributes) { return deliver(result, attributes); });
}

cudaError_t setAttribute(const void *kernel, cudaFuncAttribute attribute, int value) {
  auto setWithin = [&](int &field, int least, int greatest) {
    return value >= least && value <= greatest ? deliver(&field, value) : cudaErrorInvalidValue;
  };
  return withAttributes(kernel, [&](cudaFuncAttributes &attributes) {
    switch (attribute) {
    case cudaFuncAttributeMaxDynamicSharedMemorySize:
      return setWithin(attributes.maxDynamicSharedSizeBytes, 0,
                       static_cast<int>(deviceModel().sharedMemPerBlockOptin));
    case cudaFuncAttributePreferredSharedMemoryCarveout:
      return setWithin(attributes.preferredShmemCarveout, cudaSharedmemCarveoutDefault,
                       cudaSharedmemCarveoutMaxShared);
    default:
      // The others are about clusters, which the device does not have.
      return cudaErrorInvalidValue;
    }
  });
}

cudaError_t setCacheConfig(const void *kernel, cudaFuncCache config) {
  if (!hooks::isKernel(kernel))
    return cudaErrorInvalidDeviceFunction;
  return isCacheConfig(config) ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t setBankSize(const void *kernel, cudaSharedMemConfig) {
  return hooks::isKernel(kernel) ? cudaSuccess : cudaErrorInvalidDeviceFunction;
}

cudaError_t getActiveBlocks(int *blocks, const void *kernel, int blockSize, size_t sharedBytes) {
  return withAttributes(kernel, [&](const cudaFuncAttributes &attributes) {
    cudaOccDeviceProp device(deviceModel());
    cudaOccFuncAttributes function(attributes);
    cudaOccDeviceState state;
    cudaOccResult result{};
    if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &function, &state, blockSize,
                                                sharedBytes) != CUDA_OCC_SUCCESS)
      return cudaErrorInvalidValue;
    return deliver(blocks, result.activeBlocksPerMultiprocessor);
  });
}

cudaError_t getActiveBlocksWithFlags(int *blocks, const void *kernel, int blockSize,
                                     size_t sharedBytes, unsigned flags) {
  return hasOnly(flags, cudaOccupancyDisableCachingOverride)
             ? getActiveBlocks(blocks, kernel, blockSize, sharedBytes)
             : cudaErrorInvalidValue;
}

cudaError_t getAvailableSharedMemory(size_t *bytes, const void *kernel, int blocks, int blockSize) {
  return withAttributes(kernel, [&](const cudaFuncAttributes &attributes) {
    const cudaDeviceProp &model = deviceModel();
    if (blocks <= 0 || blocks > model.maxBlocksPerMultiProcessor || blockSize <= 0)
      return cudaErrorInvalidValue;
    // A block's share is rounded up to this, so it must be a multiple for all of them to fit.
    constexpr size_t granule = 128;
    size_t share = model.sharedMemPerMultiprocessor / blocks / granule * granule;
    return deliver(bytes, std::min<size_t>(share - model.reservedSharedMemPerBlock,
                                           attributes.maxDynamicSharedSizeBytes));
  });
}

} // namespace

MEMCUDA_WRAP(cudaFuncGetAttributes, 2, answer<getAttributes>)
MEMCUDA_WRAP(cudaFuncSetAttribute, 3, answer<setAttribute>)
MEMCUDA_WRAP(cudaFuncSetCacheConfig, 2, answer<setCacheConfig>)
MEMCUDA_WRAP(cudaOccupancyMaxActiveBlocksPerMultiprocessor, 4, answer<getActiveBlocks>)
MEMCUDA_WRAP(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, 5,
             answer<getActiveBlocksWithFlags>)
MEMCUDA_WRAP(cudaOccupancyAvailableDynamicSMemPerBlock, 4, answer<getAvailableSharedMemory>)

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
MEMCUDA_WRAP(cudaFuncSetSharedMemConfig, 2, answer<setBankSize>)

} // namespace memcuda::standin
