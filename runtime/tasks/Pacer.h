#pragma once

#include "runtime/split/CpuTeam.h"

#include <thread>

namespace memcuda::tasks {

/// Polls eagerly after something has happened, and ever more rarely during a long kernel.
class Pacer {
public:
  static constexpr double eagerSeconds = 2e-3;

  void pace(bool hasProgressed) {
    constexpr double longestSleep = 1e-3;
    if (hasProgressed) {
      waiting.reset();
      return;
    }
    double now = secondsNow();
    if (!waiting) {
      waiting.emplace(trace::Activity::Waiting);
      since = now;
    }
    if (now - since < eagerSeconds)
      std::this_thread::yield();
    else
      std::this_thread::sleep_for(
          std::chrono::duration<double>(std::min((now - since) / 32, longestSleep)));
  }

private:
  std::optional<trace::Span> waiting;
  double since = 0;
};

} // namespace memcuda::tasks
