#pragma once

#include "samples/bench/CheckCuda.h"
#include "samples/bench/Data.h"

#include <chrono>
#include <optional>
#include <vector>

namespace bench {

double median(std::vector<double> values);

/// Times the body of `while (timer.next())`: a first run, and then `runs` warm ones. Before each
/// the data is reset and after each it is checked, off the clock.
class Timer {
public:
  using Clock = std::chrono::steady_clock;

  Timer(Data &data, size_t runs) : data(data), runs(runs) {}
  /// Runs follow each other until `deadline`. Only outputs that add up are reset and checked
  /// between them; the others are left to the caller.
  Timer(Data &data, Clock::time_point deadline) : data(data), deadline(deadline) {}

  /// memcuda cannot see into this, so all results are back on the host before the clock stops.
  bool next();

  /// Puts what the variant does before its loop on the first run's clock.
  void startNow();

  double firstMilliseconds() const { return milliseconds.front(); }
  double medianMilliseconds() const {
    return median({milliseconds.begin() + 1, milliseconds.end()});
  }
  /// How many runs lie between `begin` and the deadline, with parts of those at the ends.
  double runsSince(Clock::time_point begin) const;

private:
  bool nextBeforeDeadline();

  Data &data;
  size_t runs = 0;
  std::optional<Clock::time_point> deadline;
  /// With a deadline: when each run began, and the last one ended.
  std::vector<Clock::time_point> boundaries;
  bool started = false;
  bool startedEarly = false;
  Clock::time_point start;
  std::vector<double> milliseconds;
};

} // namespace bench
