// What has gone wrong in a region, until the program is told.
#pragma once

#include "runtime/tasks/Description.h"

namespace memcuda::tasks {

class Failures {
public:
  /// `text` names the launch.
  void add(const std::string &text, const Accesses &accesses);
  /// `ending` is what `residency::describeLosses` gave for these bytes.
  void addLosses(const std::string &ending, const ByteSet &bytes);
  /// Whether a task must not run. All that it follows is over. If so, it counts as failed too.
  bool cancels(const Accesses &accesses);

  bool hasAny() const { return !first.empty(); }
  bool spoils(const ByteSet &bytes) const { return spoilt.writes.intersects(bytes); }
  /// Throws memcuda::Error if there are any, and forgets them.
  void report();

private:
  void spoil(const Accesses &accesses);

  std::string first;
  std::string losses;
  uint64_t others = 0;
  uint64_t cancelled = 0;
  Accesses spoilt;
};

/// What an exception says.
std::string textOf(const std::exception_ptr &error);

} // namespace memcuda::tasks
