#pragma once

#include "samples/bench/CheckCuda.h"
#include "samples/bench/Data.h"

#include <algorithm>
#include <chrono>
#include <vector>

namespace bench {

/// Times the body of `while (timer.next())`: a first run, and then `runs` warm ones. Before each
/// the data is reset and after each it is checked, off the clock.
class Timer {
public:
  Timer(Data &data, size_t runs) : data(data), runs(runs) {}

  bool next() {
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

  double firstMilliseconds() const { return milliseconds.front(); }

  double medianMilliseconds() const {
    std::vector<double> warm(milliseconds.begin() + 1, milliseconds.end());
    std::sort(warm.begin(), warm.end());
    return (warm[(runs - 1) / 2] + warm[runs / 2]) / 2;
  }

private:
  using Clock = std::chrono::steady_clock;

  Data &data;
  size_t runs;
  bool started = false;
  Clock::time_point start;
  std::vector<double> milliseconds;
};

} // namespace bench
