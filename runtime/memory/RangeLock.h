// Keeps apart launches that may write the same host bytes.
//
// Each works on a copy, and merges what it changed. Two at once would lose atomic updates, and
// could leave a value that is half from each.
#pragma once

#include "runtime/footprint/ByteSet.h"

#include <mutex>

namespace memcuda {

class RangeLock {
public:
  /// Waits until no other lock holds any of `bytes`.
  explicit RangeLock(ByteSet bytes);
  /// Takes them only if they are free.
  RangeLock(const ByteSet &bytes, std::try_to_lock_t);
  ~RangeLock();
  RangeLock(const RangeLock &) = delete;
  RangeLock &operator=(const RangeLock &) = delete;

  bool isHeld() const { return !wasRefused; }
  static bool isTaken(const ByteSet &bytes);

private:
  ByteSet bytes;
  bool wasRefused = false;
};

} // namespace memcuda
