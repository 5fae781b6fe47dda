// What the stand-in's devices say about themselves: a small GPU with the limits of compute
// capability 9.0 and the host's memory. What needs real hardware, such as textures, clusters and
// cooperative launches, is reported as absent. Only the memory depends on the host, so a grid that
// is sized from these numbers is the same everywhere.
#include "runtime/calls/AddressMap.h"
#include "runtime/calls/StandInInternal.h"

#include <climits>
#include <cstdio>
#include <unistd.h>

namespace memcuda::standin {
namespace {

constexpr int clockKilohertz = 1'000'000;

cudaDeviceProp makeModel() {
  cudaDeviceProp model{.name = "memcuda stand-in"};
  model.major = 9;
  model.minor = 0;
  model.multiProcessorCount = 32;
  model.warpSize = 32;
  model.maxThreadsPerBlock = model.maxThreadsDim[0] = model.maxThreadsDim[1] = 1024;
  model.maxThreadsDim[2] = 64;
  model.maxGridSize[0] = INT_MAX;
  model.maxGridSize[1] = model.maxGridSize[2] = 65535;
  model.maxThreadsPerMultiProcessor = 2048;
  model.maxBlocksPerMultiProcessor = 32;
  model.regsPerBlock = model.regsPerMultiprocessor = 65536;

  model.sharedMemPerBlock = 48 << 10;
  model.sharedMemPerBlockOptin = 227 << 10;
  model.sharedMemPerMultiprocessor = 228 << 10;
  model.reservedSharedMemPerBlock = 1 << 10;
  model.totalConstMem = 64 << 10;
  model.totalGlobalMem = static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  model.l2CacheSize = 4 << 20;
  model.memoryBusWidth = 256;
  model.memPitch = INT_MAX;
  model.textureAlignment = model.surfaceAlignment = AddressMap::alignment;
  model.texturePitchAlignment = 32;

  model.asyncEngineCount = 2;
  model.concurrentKernels = model.streamPrioritiesSupported = 1;
  model.globalL1CacheSupported = model.localL1CacheSupported = 1;
  model.unifiedAddressing = model.managedMemory = model.concurrentManagedAccess = 1;
  model.canMapHostMemory = model.canUseHostPointerForRegisteredMem = 1;
  model.hostRegisterSupported = model.hostRegisterReadOnlySupported = 1;
  model.memoryPoolsSupported = 1;
#if CUDART_VERSION < 13000
  model.clockRate = model.memoryClockRate = clockKilohertz;
  model.deviceOverlap = 1;
  model.singleToDoublePrecisionPerfRatio = 2;
#endif
  return model;
}

int busOf(int device) { return device + 1; }

int attributeOf(cudaDeviceAttr attribute, int device) {
  const cudaDeviceProp &model = deviceModel();
  switch (attribute) {
    // clang-format off
  case cudaDevAttrComputeCapabilityMajor:            return model.major;
  case cudaDevAttrComputeCapabilityMinor:            return model.minor;
  case cudaDevAttrMultiProcessorCount:               return model.multiProcessorCount;
  case cudaDevAttrWarpSize:                          return model.warpSize;
  case cudaDevAttrMaxThreadsPerBlock:                return model.maxThreadsPerBlock;
  case cudaDevAttrMaxBlockDimX:                      return model.maxThreadsDim[0];
  case cudaDevAttrMaxBlockDimY:                      return model.maxThreadsDim[1];
  case cudaDevAttrMaxBlockDimZ:                      return model.maxThreadsDim[2];
  case cudaDevAttrMaxGridDimX:                       return model.maxGridSize[0];
  case cudaDevAttrMaxGridDimY:                       return model.maxGridSize[1];
  case cudaDevAttrMaxGridDimZ:                       return model.maxGridSize[2];
  case cudaDevAttrMaxThreadsPerMultiProcessor:       return model.maxThreadsPerMultiProcessor;
  case cudaDevAttrMaxBlocksPerMultiprocessor:        return model.maxBlocksPerMultiProcessor;
  case cudaDevAttrMaxRegistersPerBlock:              return model.regsPerBlock;
  case cudaDevAttrMaxRegistersPerMultiprocessor:     return model.regsPerMultiprocessor;
  case cudaDevAttrMaxSharedMemoryPerBlock:           return model.sharedMemPerBlock;
  case cudaDevAttrMaxSharedMemoryPerBlockOptin:      return model.sharedMemPerBlockOptin;
  case cudaDevAttrMaxSharedMemoryPerMultiprocessor:  return model.sharedMemPerMultiprocessor;
  case cudaDevAttrReservedSharedMemoryPerBlock:      return model.reservedSharedMemPerBlock;
  case cudaDevAttrTotalConstantMemory:               return model.totalConstMem;
  case cudaDevAttrL2CacheSize:                       return model.l2CacheSize;
  case cudaDevAttrGlobalMemoryBusWidth:              return model.memoryBusWidth;
  case cudaDevAttrMaxPitch:                          return model.memPitch;
  case cudaDevAttrTextureAlignment:                  return model.textureAlignment;
  case cudaDevAttrSurfaceAlignment:                  return model.surfaceAlignment;
  case cudaDevAttrTexturePitchAlignment:             return model.texturePitchAlignment;
  case cudaDevAttrAsyncEngineCount:                  return model.asyncEngineCount;
  case cudaDevAttrGpuOverlap:                        return model.asyncEngineCount > 0;
  case cudaDevAttrConcurrentKernels:                 return model.concurrentKernels;
  case cudaDevAttrStreamPrioritiesSupported:         return model.streamPrioritiesSupported;
  case cudaDevAttrGlobalL1CacheSupported:            return model.globalL1CacheSupported;
  case cudaDevAttrLocalL1CacheSupported:             return model.localL1CacheSupported;
  case cudaDevAttrUnifiedAddressing:                 return model.unifiedAddressing;
  case cudaDevAttrManagedMemory:                     return model.managedMemory;
  case cudaDevAttrConcurrentManagedAccess:           return model.concurrentManagedAccess;
  case cudaDevAttrCanMapHostMemory:                  return model.canMapHostMemory;
  case cudaDevAttrCanUseHostPointerForRegisteredMem: return model.canUseHostPointerForRegisteredMem;
  case cudaDevAttrHostRegisterSupported:             return model.hostRegisterSupported;
  case cudaDevAttrHostRegisterReadOnlySupported:     return model.hostRegisterReadOnlySupported;
  case cudaDevAttrMemoryPoolsSupported:              return model.memoryPoolsSupported;
  case cudaDevAttrPciBusId:                          return busOf(device);
  case cudaDevAttrSingleToDoublePrecisionPerfRatio:  return 2;
  case cudaDevAttrClockRate:
  case cudaDevAttrMemoryClockRate:                   return clockKilohertz;
  default:                                           return 0;
    // clang-format on
  }
}

cudaError_t getProperties(cudaDeviceProp *result, int device) {
  if (!isDevice(device))
    return cudaErrorInvalidDevice;
  cudaDeviceProp properties = deviceModel();
  properties.pciBusID = busOf(device);
  properties.uuid.bytes[0] = static_cast<char>(busOf(device));
  return deliver(result, properties);
}

cudaError_t getAttribute(int *value, cudaDeviceAttr attribute, int device) {
  if (!isDevice(device))
    return cudaErrorInvalidDevice;
  if (attribute < cudaDevAttrMaxThreadsPerBlock || attribute >= cudaDevAttrMax)
    return cudaErrorInvalidValue;
  return deliver(value, attributeOf(attribute, device));
}

cudaError_t getBusId(char *text, int capacity, int device) {
  if (!isDevice(device))
    return cudaErrorInvalidDevice;
  if (!text || capacity <= 0)
    return cudaErrorInvalidValue;
  std::snprintf(text, capacity, "0000:%02X:00.0", busOf(device));
  return cudaSuccess;
}

} // namespace

const cudaDeviceProp &deviceModel() {
  static const cudaDeviceProp model = makeModel();
  return model;
}

MEMCUDA_WRAP(cudaGetDeviceProperties, 2, answer<getProperties>)
MEMCUDA_WRAP(cudaDeviceGetAttribute, 3, answer<getAttribute>)
MEMCUDA_WRAP(cudaDeviceGetPCIBusId, 3, answer<getBusId>)

} // namespace memcuda::standin
