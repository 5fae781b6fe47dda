// What has been measured of one kernel at one site, on both devices.
#pragma once

#include "runtime/cost/Costs.h"
#include "runtime/cost/Model.h"

namespace memcuda::cost {

struct Prediction {
  CpuPrediction cpu;
  GpuPrediction gpu;
};

/// It has no lock.
struct SiteCosts {
  Times correct(const Prediction &prediction) const;

  Correction core;
  Correction gpu;
  /// An emulated GPU's times say nothing about trip counts.
  bool gpuIsReal = true;
};

} // namespace memcuda::cost
