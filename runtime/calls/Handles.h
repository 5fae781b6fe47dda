#pragma once

#include "runtime/calls/StandInInternal.h"

#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>

namespace memcuda::standin {

/// The live objects behind one type of opaque handle. A handle is looked up and never
/// dereferenced, so a stale one is an error and not a crash. Thread-safe.
template <typename Handle, typename Object> class Handles {
public:
  cudaError_t create(Handle *result, const Object &object) {
    if (!result)
      return cudaErrorInvalidValue;
    auto owner = std::make_unique<Object>(object);
    *result = reinterpret_cast<Handle>(owner.get());
    std::lock_guard lock(mutex);
    objects.emplace(*result, std::move(owner));
    return cudaSuccess;
  }

  std::optional<Object> find(Handle handle) const {
    std::lock_guard lock(mutex);
    auto entry = objects.find(handle);
    return entry == objects.end() ? std::nullopt : std::optional(*entry->second);
  }

  template <typename Change> cudaError_t update(Handle handle, Change change) {
    std::lock_guard lock(mutex);
    auto entry = objects.find(handle);
    if (entry == objects.end())
      return cudaErrorInvalidResourceHandle;
    change(*entry->second);
    return cudaSuccess;
  }

  cudaError_t destroy(Handle handle) {
    std::lock_guard lock(mutex);
    return objects.erase(handle) != 0 ? cudaSuccess : cudaErrorInvalidResourceHandle;
  }

  void destroyAllOn(int device) {
    std::lock_guard lock(mutex);
    std::erase_if(objects, [&](const auto &entry) { return entry.second->device == device; });
  }

private:
  mutable std::mutex mutex;
  std::unordered_map<Handle, std::unique_ptr<Object>> objects;
};

} // namespace memcuda::standin
