#include "samples/bench/Timer.h"

#include <algorithm>

namespace bench {

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

bool Timer::next() {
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
