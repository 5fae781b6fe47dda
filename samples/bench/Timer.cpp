#include "samples/bench/Timer.h"

#include <algorithm>
#include <utility>

namespace bench {

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

void Timer::startNow() {
  data.reset();
  startedEarly = started = true;
  start = Clock::now();
}

bool Timer::nextBeforeDeadline() {
  bool hasRun = !boundaries.empty();
  boundaries.push_back(Clock::now());
  if (hasRun && boundaries.back() >= deadline)
    return false;
  if (hasRun && data.addsUp()) {
    data.check();
    data.reset();
  }
  return true;
}

double Timer::runsSince(Clock::time_point begin) const {
  double count = 0;
  for (size_t run = 1; run < boundaries.size(); ++run) {
    Clock::time_point first = boundaries[run - 1], last = boundaries[run];
    std::chrono::duration<double> inside =
        std::min(last, deadline.value_or(last)) - std::max(first, begin);
    count += std::max(inside / (last - first), 0.0);
  }
  return count;
}

bool Timer::next() {
  if (deadline)
    return nextBeforeDeadline();
  if (std::exchange(startedEarly, false))
    return true;
  Clock::time_point end = Clock::now();
  checkCuda(cudaGetLastError(), "a CUDA call failed");
  if (started) {
    milliseconds.push_back(std::chrono::duration<double, std::milli>(end - start).count());
    data.check();
  }
  if (milliseconds.size() > runs)
    return false;
  data.reset();
  started = true;
  start = Clock::now();
  return true;
}

} // namespace bench
