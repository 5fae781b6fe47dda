// Where a pipeline stops: at the first task, in the program's order, that has failed.
#pragma once

#include "runtime/tasks/Dependencies.h"

#include <atomic>
#include <exception>
#include <mutex>
#include <utility>

namespace memcuda::tasks {

/// Any thread may use it.
class Halt {
public:
  /// `thrown` is a stage's exception. It is null for a failure that Failures describes.
  void raise(TaskId task, std::exception_ptr thrown) {
    std::scoped_lock lock(mutex);
    if (task >= first)
      return;
    first = task;
    cause = std::move(thrown);
  }

  bool isRaised() const { return first != nowhere; }
  bool stops(TaskId task) const { return task > first; }

  /// Once no task is left.
  std::exception_ptr lower() {
    std::scoped_lock lock(mutex);
    first = nowhere;
    return std::exchange(cause, nullptr);
  }

private:
  static constexpr TaskId nowhere = UINT64_MAX;

  std::mutex mutex;
  std::atomic<TaskId> first = nowhere;
  std::exception_ptr cause;
};

} // namespace memcuda::tasks
