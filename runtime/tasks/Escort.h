// A thread that looks after a region's tasks while the program's own is busy with something else.
#pragma once

#include <atomic>
#include <functional>
#include <memory>

namespace memcuda::tasks {

/// Threads are kept for later regions. If none can be started, calls have no effect.
class Escort {
public:
  explicit Escort(std::function<void()> duty) : duty(std::move(duty)) {}
  /// Waits for the duty to return, if it has begun.
  ~Escort();
  Escort(const Escort &) = delete;
  Escort &operator=(const Escort &) = delete;

  /// The duty is done after a short delay, so a brief region needs no second thread. It usually
  /// makes no system call.
  void call();

private:
  class Thread;

  std::function<void()> duty;
  Thread *thread = nullptr;
};

} // namespace memcuda::tasks
