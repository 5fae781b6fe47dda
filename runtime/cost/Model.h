// A launch's times before any has been measured. It is pure.
#pragma once

#include "runtime/cost/Coefficients.h"
#include "runtime/cost/Correction.h"
#include "runtime/cpu/Execution.h"
#include "runtime/devices/GpuSpeeds.h"

namespace memcuda::cost {

struct CpuPrediction {
  Forecast core;
  /// As in Times.
  double leastSeconds = 0;
};

struct GpuPrediction {
  Forecast time;
  /// The largest part of any of the GPU's resources that it takes while it works.
  double share = 1;
};

CpuPrediction predictOnCpu(const Features &features, abi::CpuLevel level,
                           const Coefficients &coefficients = fitted);

/// Without `residentBlocks`, only the number of threads limits a multiprocessor's occupancy.
GpuPrediction predictOnGpu(const Features &features, const GpuSpeeds &speeds,
                           std::optional<int> residentBlocks,
                           const Coefficients &coefficients = fitted);

} // namespace memcuda::cost
