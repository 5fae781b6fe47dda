// Choosing, configuring, synchronising and resetting devices.
#include "runtime/calls/AddressMap.h"
#include "runtime/calls/StandInInternal.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

// Their header is in a package of its own, which a minimal toolkit lacks.
extern "C" cudaError_t cudaProfilerStart();
extern "C" cudaError_t cudaProfilerStop();

namespace memcuda::standin {
namespace {

thread_local int threadDevice = 0;

/// What a program can set and read back. The defaults are CUDA's.
struct Settings {
  unsigned flags = cudaDeviceMapHost;
  cudaFuncCache cacheConfig = cudaFuncCachePreferNone;
  std::map<cudaLimit, size_t> limits = {{cudaLimitStackSize, 1024},
                                        {cudaLimitPrintfFifoSize, 1 << 20},
                                        {cudaLimitMallocHeapSize, 8 << 20},
                                        {cudaLimitDevRuntimeSyncDepth, 2},
                                        {cudaLimitDevRuntimePendingLaunchCount, 2048},
                                        {cudaLimitMaxL2FetchGranularity, 64},
                                        {cudaLimitPersistingL2CacheSize, 0}};
  std::set<int> peers;
};

struct AllSettings {
  std::mutex mutex;
  std::map<int, Settings> ofDevice;
};

/// Calls `use` on the current device's settings, under their lock.
template <typename Use> auto withSettings(Use use) {
  auto &all = processWide<AllSettings>();
  std::lock_guard lock(all.mutex);
  return use(all.ofDevice[threadDevice]);
}

cudaError_t getCount(int *count) { return deliver(count, hooks::standInDeviceCount()); }

cudaError_t getDevice(int *device) { return deliver(device, threadDevice); }

cudaError_t setDevice(int device) {
  if (!isDevice(device))
    return cudaErrorInvalidDevice;
  threadDevice = device;
  return cudaSuccess;
}

cudaError_t noteAndSetDevice(cudaError_t (*real)(int), int device) {
  hooks::noteSelectedGpu(device);
  return answer<setDevice>(real, device);
}

cudaError_t initialize(int device, unsigned, unsigned) {
  return isDevice(device) ? cudaSuccess : cudaErrorInvalidDevice;
}

/// All devices are alike.
cudaError_t choose(int *device, const cudaDeviceProp *wishes) {
  return wishes ? deliver(device, 0) : cudaErrorInvalidValue;
}

cudaError_t setValidDevices(int *devices, int count) {
  if (count < 0 || (count > 0 && !devices))
    return cudaErrorInvalidValue;
  return std::all_of(devices, devices + count, isDevice) ? cudaSuccess : cudaErrorInvalidDevice;
}

cudaError_t setFlags(unsigned flags) {
  if (!hasOnly(flags, cudaDeviceMask))
    return cudaErrorInvalidValue;
  withSettings([&](Settings &settings) { settings.flags = flags | cudaDeviceMapHost; });
  return cudaSuccess;
}

cudaError_t getFlags(unsigned *flags) {
  return withSettings([&](Settings &settings) { return deliver(flags, settings.flags); });
}

cudaError_t setLimit(cudaLimit limit, size_t value) {
  return withSettings([&](Settings &settings) {
    auto entry = settings.limits.find(limit);
    return entry == settings.limits.end() ? cudaErrorUnsupportedLimit
                                          : deliver(&entry->second, value);
  });
}

cudaError_t getLimit(size_t *value, cudaLimit limit) {
  return withSettings([&](Settings &settings) {
    auto entry = settings.limits.find(limit);
    return entry == settings.limits.end() ? cudaErrorUnsupportedLimit
                                          : deliver(value, entry->second);
  });
}

cudaError_t setCacheConfig(cudaFuncCache config) {
  if (!isCacheConfig(config))
    return cudaErrorInvalidValue;
  withSettings([&](Settings &settings) { settings.cacheConfig = config; });
  return cudaSuccess;
}

cudaError_t getCacheConfig(cudaFuncCache *config) {
  return withSettings([&](Settings &settings) { return deliver(config, settings.cacheConfig); });
}

/// As on every recent GPU, the bank size is fixed.
cudaError_t setBankSize(cudaSharedMemConfig) { return cudaSuccess; }

cudaError_t getBankSize(cudaSharedMemConfig *config) {
  return deliver(config, cudaSharedMemBankSizeFourByte);
}

cudaError_t canAccessPeer(int *can, int device, int peer) {
  return isDevice(device) && isDevice(peer) ? deliver(can, device != peer) : cudaErrorInvalidDevice;
}

cudaError_t enablePeerAccess(int peer, unsigned flags) {
  if (!isDevice(peer) || peer == threadDevice)
    return cudaErrorInvalidDevice;
  if (flags != 0)
    return cudaErrorInvalidValue;
  bool added = withSettings([&](Settings &settings) { return settings.peers.insert(peer).second; });
  return added ? cudaSuccess : cudaErrorPeerAccessAlreadyEnabled;
}

cudaError_t disablePeerAccess(int peer) {
  if (!isDevice(peer))
    return cudaErrorInvalidDevice;
  bool removed = withSettings([&](Settings &settings) { return settings.peers.erase(peer) != 0; });
  return removed ? cudaSuccess : cudaErrorPeerAccessNotEnabled;
}

cudaError_t reset() {
  // A reset is how a program recovers from a failed launch, so that failure is not reported.
  hooks::finishEmulatedWork();
  destroyStreamsOn(threadDevice);
  destroyEventsOn(threadDevice);
  addressMap().releaseAllOn(threadDevice);
  // Several emulated devices share one set of variables.
  if (hooks::standInDeviceCount() == 1)
    hooks::resetVariables();
  withSettings([](Settings &settings) { settings = {}; });
  return cudaSuccess;
}

cudaError_t forgetAndReset(cudaError_t (*real)()) {
  hooks::forgetCurrentGpu();
  return answer<reset>(real);
}

cudaError_t getVersion(int *version) { return deliver(version, CUDART_VERSION); }

/// For calls that steer hardware or tools which are not there.
cudaError_t ignore() { return cudaSuccess; }

} // namespace

int currentDevice() { return threadDevice; }

MEMCUDA_WRAP(cudaGetDeviceCount, 1, answer<getCount>)
MEMCUDA_WRAP(cudaGetDevice, 1, answer<getDevice>)
MEMCUDA_WRAP(cudaSetDevice, 1, noteAndSetDevice)
MEMCUDA_WRAP(cudaInitDevice, 3, answer<initialize>)
MEMCUDA_WRAP(cudaChooseDevice, 2, answer<choose>)
MEMCUDA_WRAP(cudaSetValidDevices, 2, answer<setValidDevices>)
MEMCUDA_WRAP(cudaSetDeviceFlags, 1, answer<setFlags>)
MEMCUDA_WRAP(cudaGetDeviceFlags, 1, answer<getFlags>)
MEMCUDA_WRAP(cudaDeviceSetLimit, 2, answer<setLimit>)
MEMCUDA_WRAP(cudaDeviceGetLimit, 2, answer<getLimit>)
MEMCUDA_WRAP(cudaDeviceSetCacheConfig, 1, answer<setCacheConfig>)
MEMCUDA_WRAP(cudaDeviceGetCacheConfig, 1, answer<getCacheConfig>)
MEMCUDA_WRAP(cudaDeviceCanAccessPeer, 3, answer<canAccessPeer>)
MEMCUDA_WRAP(cudaDeviceEnablePeerAccess, 2, answer<enablePeerAccess>)
MEMCUDA_WRAP(cudaDeviceDisablePeerAccess, 1, answer<disablePeerAccess>)
MEMCUDA_WRAP(cudaDeviceSynchronize, 0, answer<finishWork>)
MEMCUDA_WRAP(cudaDeviceReset, 0, forgetAndReset)
MEMCUDA_WRAP(cudaDriverGetVersion, 1, answer<getVersion>)
MEMCUDA_WRAP(cudaRuntimeGetVersion, 1, answer<getVersion>)
MEMCUDA_WRAP(cudaCtxResetPersistingL2Cache, 0, answer<ignore>)
MEMCUDA_WRAP(cudaProfilerStart, 0, answer<ignore>)
MEMCUDA_WRAP(cudaProfilerStop, 0, answer<ignore>)

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
MEMCUDA_WRAP(cudaDeviceSetSharedMemConfig, 1, answer<setBankSize>)
MEMCUDA_WRAP(cudaDeviceGetSharedMemConfig, 1, answer<getBankSize>)

} // namespace memcuda::standin
