// Keeps a GPU's memory between launches, since CUDA takes far longer to allocate than to launch.
#pragma once

#include "runtime/devices/Gpu.h"

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

namespace memcuda {

class DevicePool {
public:
  /// Its last owner returns it to the pool, without calling CUDA.
  using Block = std::shared_ptr<std::byte>;

  /// The pool never holds more than `limit` bytes, idle ones included.
  DevicePool(Gpu &gpu, int64_t limit) : limit(limit), gpu(gpu) {}
  ~DevicePool() { releaseIdle(); }

  /// Null if the memory cannot be had, even once other launches have returned theirs. While it
  /// waits for them, it calls `makeProgress` now and then.
  Block acquire(int64_t bytes, const std::function<void()> &makeProgress);
  /// Counts memory that is held elsewhere against the limit. False if that has no room now.
  bool reserve(int64_t bytes);
  void unreserve(int64_t bytes);
  /// Returns whether there was anything to release.
  bool releaseIdle();
  /// The bytes of the blocks that are out now, and the reserved ones.
  int64_t bytesInUse() const;
  /// What the limit leaves for blocks.
  int64_t unreservedBytes() const;

  const int64_t limit;

private:
  using Lock = std::unique_lock<std::mutex>;

  Block lend(std::byte *memory, int64_t bytes, Lock &lock);
  std::byte *allocate(int64_t bytes, Lock &lock);
  void shrinkIdleTo(int64_t bytes, Lock &lock);

  Gpu &gpu;
  mutable std::mutex mutex;
  std::condition_variable returned;
  std::multimap<int64_t, std::byte *> idle;
  int64_t idleBytes = 0;
  int64_t usedBytes = 0;
  int64_t reservedBytes = 0;
};

} // namespace memcuda
