// Which earlier tasks a new one must wait for, by the bytes that they touch. It is pure.
#pragma once

#include "runtime/memory/RangeMap.h"

namespace memcuda::tasks {

/// Tasks are numbered from 1, in the program's order.
using TaskId = uint64_t;
inline constexpr TaskId noTask = 0;

class Dependencies {
public:
  /// Those of some bytes that one task was the last to write.
  struct Version {
    TaskId writer = noTask;
    ByteRange hull;
    int64_t bytes = 0;
    ByteRange longest;
  };

  /// Returns, in order, the tasks from `oldest` on that it follows directly: the last writers of
  /// all its bytes, and since then the readers of those that it writes.
  std::vector<TaskId> add(TaskId task, const ByteSet &reads, const ByteSet &writes, TaskId oldest);

  std::vector<Version> versionsOf(const ByteSet &bytes) const;
  /// Those of `bytes` whose last writer is `task`, or has been forgotten.
  ByteSet lastWrittenBy(TaskId task, const ByteSet &bytes) const;

  /// Frees what it knows about earlier tasks. It takes time for every range that it has.
  void forgetBefore(TaskId oldest);

private:
  struct Uses {
    TaskId writer = noTask;
    /// In order.
    std::vector<TaskId> readers;

    void forgetReadersBefore(TaskId oldest);
    bool operator==(const Uses &) const = default;
  };

  RangeMap<Uses> uses;
};

} // namespace memcuda::tasks
