// What a launch will take on each device: a model's prediction, corrected by what was measured.
#pragma once

#include "runtime/devices/Gpu.h"
#include "runtime/support/Sites.h"

namespace memcuda::cost {

/// For the whole grid, with its data at hand and the device otherwise idle.
struct Times {
  /// One core's time. Several cores divide it, down to `cpuLeastSeconds`, which memory sets.
  double coreSeconds = 0;
  double cpuLeastSeconds = 0;
  double gpuSeconds = 0;
  /// How much of the GPU it keeps from other kernels meanwhile, up to 1.
  double gpuShare = 1;
  /// Whether that device has been timed on a launch like this one.
  bool cpuIsMeasured = false;
  bool gpuIsMeasured = false;
  /// Whether the model had to guess trip counts. A time that is not measured may then be far off.
  bool isGuess = false;
};

/// A launch as the model sees it. `bytes` is the size of its footprint.
struct Work {
  const SiteRecord &site;
  const KernelCall &call;
  int64_t bytes = 0;
};

// Any thread may call these. `gpu` may be null, and is otherwise bound to the thread.

Times estimate(const Work &work, Gpu *gpu);
void recordOnCpu(const Work &work, double coreSeconds);
void recordOnGpu(const Work &work, Gpu &gpu, double seconds);

} // namespace memcuda::cost
