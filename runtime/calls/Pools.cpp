// Memory pools. The stand-in frees memory at once, so a pool only remembers its settings.
#include "runtime/calls/Handles.h"

#include <cstdint>
#include <cstring>
#include <map>
#include <vector>

namespace memcuda::standin {
namespace {

struct Pool {
  std::map<cudaMemPoolAttr, uint64_t> attributes = {{cudaMemPoolReuseFollowEventDependencies, 1},
                                                    {cudaMemPoolReuseAllowOpportunistic, 1},
                                                    {cudaMemPoolReuseAllowInternalDependencies, 1}};
};

auto &pools() { return processWide<Handles<cudaMemPool_t, Pool>>(); }

struct DefaultPools {
  DefaultPools() : ofDevice(hooks::standInDeviceCount()) {
    for (cudaMemPool_t &pool : ofDevice)
      pools().create(&pool, {});
  }
  std::vector<cudaMemPool_t> ofDevice;
};

cudaError_t getDefault(cudaMemPool_t *pool, int device) {
  return isDevice(device) ? deliver(pool, processWide<DefaultPools>().ofDevice[device])
                          : cudaErrorInvalidDevice;
}

cudaError_t create(cudaMemPool_t *pool, const cudaMemPoolProps *properties) {
  return properties ? pools().create(pool, {}) : cudaErrorInvalidValue;
}

cudaError_t destroy(cudaMemPool_t pool) {
  for (cudaMemPool_t defaultPool : processWide<DefaultPools>().ofDevice)
    if (pool == defaultPool)
      return cudaErrorInvalidValue;
  return pools().destroy(pool);
}

cudaError_t trim(cudaMemPool_t pool, size_t) {
  return isPool(pool) ? cudaSuccess : cudaErrorInvalidValue;
}

/// The reuse policies are `int`s; the other attributes count bytes.
size_t sizeOf(cudaMemPoolAttr attribute) {
  return attribute < cudaMemPoolAttrReleaseThreshold ? sizeof(int) : sizeof(uint64_t);
}

cudaError_t setAttribute(cudaMemPool_t handle, cudaMemPoolAttr attribute, void *value) {
  if (!value)
    return cudaErrorInvalidValue;
  return pools().update(handle, [&](Pool &pool) {
    std::memcpy(&pool.attributes[attribute], value, sizeOf(attribute));
  });
}

cudaError_t getAttribute(cudaMemPool_t handle, cudaMemPoolAttr attribute, void *value) {
  std::optional<Pool> pool = pools().find(handle);
  if (!pool || !value)
    return cudaErrorInvalidValue;
  std::memcpy(value, &pool->attributes[attribute], sizeOf(attribute));
  return cudaSuccess;
}

} // namespace

bool isPool(cudaMemPool_t pool) { return pools().find(pool).has_value(); }

MEMCUDA_WRAP(cudaDeviceGetDefaultMemPool, 2, answer<getDefault>)
MEMCUDA_WRAP(cudaDeviceGetMemPool, 2, answer<getDefault>)
MEMCUDA_WRAP(cudaMemPoolCreate, 2, answer<create>)
MEMCUDA_WRAP(cudaMemPoolDestroy, 1, answer<destroy>)
MEMCUDA_WRAP(cudaMemPoolTrimTo, 2, answer<trim>)
MEMCUDA_WRAP(cudaMemPoolSetAttribute, 3, answer<setAttribute>)
MEMCUDA_WRAP(cudaMemPoolGetAttribute, 3, answer<getAttribute>)

} // namespace memcuda::standin
