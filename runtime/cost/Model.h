// A launch's times before any has been measured.
#pragma once

#include "runtime/cost/Correction.h"
#include "runtime/devices/Kernel.h"

namespace memcuda::cost {

struct Prediction {
  /// On one core, and on the GPU.
  Forecast core;
  Forecast gpu;
  /// As in Times.
  double cpuLeastSeconds = 0;
  double gpuShare = 1;
};

/// From the numbers of threads and bytes alone.
Prediction predictRoughly(const KernelCall &call, int64_t bytes, unsigned multiprocessors);

} // namespace memcuda::cost
