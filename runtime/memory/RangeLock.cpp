#include "runtime/memory/RangeLock.h"

#include <condition_variable>
#include <mutex>

namespace memcuda {
namespace {

struct HeldRanges {
  std::mutex mutex;
  std::condition_variable released;
  ByteSet bytes;
};

HeldRanges &held() {
  static HeldRanges &instance = *new HeldRanges;
  return instance;
}

} // namespace

RangeLock::RangeLock(ByteSet wanted) : bytes(std::move(wanted)) {
  if (bytes.empty())
    return;
  std::unique_lock lock(held().mutex);
  held().released.wait(lock, [&] { return (held().bytes & bytes).empty(); });
  held().bytes |= bytes;
}

RangeLock::RangeLock(const ByteSet &wanted, std::try_to_lock_t) {
  if (wanted.empty())
    return;
  std::scoped_lock lock(held().mutex);
  wasRefused = held().bytes.intersects(wanted);
  if (wasRefused)
    return;
  bytes = wanted;
  held().bytes |= bytes;
}

bool RangeLock::isTaken(const ByteSet &bytes) {
  std::scoped_lock lock(held().mutex);
  return held().bytes.intersects(bytes);
}

RangeLock::~RangeLock() {
  if (bytes.empty())
    return;
  std::scoped_lock lock(held().mutex);
  held().bytes -= bytes;
  held().released.notify_all();
}

} // namespace memcuda
