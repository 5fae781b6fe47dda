#pragma once

#include <atomic>
#include <chrono>
#include <immintrin.h>
#include <thread>

namespace memcuda {

/// For sections of a few microseconds that many threads want. Waking a thread that sleeps on a
/// mutex takes far longer than that, above all in a virtual machine.
class SpinLock {
public:
  bool try_lock() {
    return !held.load(std::memory_order_relaxed) && !held.exchange(true, std::memory_order_acquire);
  }

  void lock() {
    // A long wait means that the holder is blocked or has lost its core.
    constexpr int patience = 4000;
    for (int attempts = 0; !try_lock();) {
      if (attempts < patience) {
        ++attempts;
        _mm_pause();
      } else {
        std::this_thread::sleep_for(std::chrono::microseconds(50));
      }
    }
  }

  void unlock() { held.store(false, std::memory_order_release); }

private:
  std::atomic<bool> held = false;
};

/// For a mutex that is mostly held as briefly, but sometimes for long.
template <class Lock> void lockEagerly(Lock &lock) {
  constexpr int patience = 1000;
  for (int attempts = 0; attempts < patience; ++attempts) {
    if (lock.try_lock())
      return;
    _mm_pause();
  }
  lock.lock();
}

} // namespace memcuda
