#include "runtime/memory/DevicePool.h"

#include "runtime/support/Arithmetic.h"

#include <bit>

namespace memcuda {
namespace {

/// Sizes are rounded up by an eighth at most, so that similar launches reuse one block.
int64_t sizeClass(int64_t bytes) {
  auto top = static_cast<int64_t>(std::bit_floor<uint64_t>(bytes));
  return alignUp(bytes, std::clamp(top / 8, 4 * KiB, 32 * MiB));
}

} // namespace

DevicePool::Block DevicePool::acquire(int64_t bytes, const std::function<void()> &makeProgress) {
  Lock lock(mutex);
  while (true) {
    int64_t room = limit - reservedBytes;
    if (bytes > room)
      return nullptr;
    int64_t rounded = std::min(sizeClass(bytes), room);
    // A much larger block stays for the launch that needs it.
    auto fit = idle.lower_bound(bytes);
    if (fit != idle.end() && fit->first <= 2 * rounded) {
      auto [size, memory] = *fit;
      idle.erase(fit);
      idleBytes -= size;
      return lend(memory, size, lock);
    }
    if (usedBytes + rounded <= room)
      if (std::byte *memory = allocate(rounded, lock))
        return lend(memory, rounded, lock);
    if (usedBytes == 0)
      return nullptr;

    int64_t before = usedBytes;
    lock.unlock();
    makeProgress();
    lock.lock();
    returned.wait_for(lock, std::chrono::milliseconds(20), [&] { return usedBytes < before; });
  }
}

/// CUDA's calls may wait for work that is about to return a block, so they run unlocked.
std::byte *DevicePool::allocate(int64_t bytes, Lock &lock) {
  // Growing sizes would otherwise leave a trail of blocks that never fit again.
  constexpr int64_t idleAllowance = 256 * MiB;
  usedBytes += bytes;
  shrinkIdleTo(std::min(limit - reservedBytes - usedBytes, std::max(bytes, idleAllowance)), lock);
  auto attempt = [&] {
    lock.unlock();
    std::byte *memory = gpu.allocate(bytes);
    lock.lock();
    return memory;
  };
  std::byte *memory = attempt();
  if (!memory && idleBytes > 0) {
    shrinkIdleTo(0, lock);
    memory = attempt();
  }
  usedBytes -= bytes;
  return memory;
}

DevicePool::Block DevicePool::lend(std::byte *memory, int64_t bytes, Lock &lock) {
  usedBytes += bytes;
  lock.unlock();
  gpu.forgetContents(memory, bytes);
  return Block(memory, [this, bytes](std::byte *block) {
    std::scoped_lock guard(mutex);
    usedBytes -= bytes;
    idleBytes += bytes;
    idle.emplace(bytes, block);
    returned.notify_all();
  });
}

void DevicePool::shrinkIdleTo(int64_t bytes, Lock &lock) {
  while (idleBytes > bytes && !idle.empty()) {
    auto largest = idle.extract(std::prev(idle.end()));
    idleBytes -= largest.key();
    lock.unlock();
    gpu.free(largest.mapped());
    lock.lock();
  }
}

bool DevicePool::reserve(int64_t bytes) {
  Lock lock(mutex);
  if (bytes > limit - reservedBytes - usedBytes)
    return false;
  reservedBytes += bytes;
  shrinkIdleTo(limit - reservedBytes - usedBytes, lock);
  return true;
}

void DevicePool::unreserve(int64_t bytes) {
  std::scoped_lock lock(mutex);
  reservedBytes -= bytes;
}

bool DevicePool::releaseIdle() {
  Lock lock(mutex);
  bool any = !idle.empty();
  shrinkIdleTo(0, lock);
  return any;
}

int64_t DevicePool::bytesInUse() const {
  std::scoped_lock lock(mutex);
  return usedBytes + reservedBytes;
}

int64_t DevicePool::unreservedBytes() const {
  std::scoped_lock lock(mutex);
  return limit - reservedBytes;
}

} // namespace memcuda
