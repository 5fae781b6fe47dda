#include "runtime/cost/SiteCosts.h"

#include <algorithm>

namespace memcuda::cost {

Times SiteCosts::correct(const Prediction &prediction) const {
  const Forecast &onCore = prediction.cpu.core;
  const Forecast &onGpu = prediction.gpu.time;
  std::optional<double> coreTime = core.measuredTime(onCore);
  std::optional<double> gpuTime = gpu.measuredTime(onGpu);
  Times times = {.cpuIsMeasured = coreTime.has_value(),
                 .gpuIsMeasured = gpuTime.has_value(),
                 .isGuess = onCore.isGuess};
  if (!coreTime || !gpuTime) {
    std::optional<double> coreRatio = core.workRatio(onCore);
    std::optional<double> gpuRatio = gpu.workRatio(onGpu);
    // Unknown trip counts are the same on both devices, so either's measurements tell of them.
    if (!coreRatio && onCore.isGuess && gpuIsReal)
      coreRatio = gpuRatio;
    if (!gpuRatio && onGpu.isGuess)
      gpuRatio = coreRatio;
    coreTime = coreTime.value_or(onCore.overhead + onCore.work * coreRatio.value_or(1));
    gpuTime = gpuTime.value_or(onGpu.overhead + onGpu.work * gpuRatio.value_or(1));
  }
  times.coreSeconds = *coreTime;
  times.cpuLeastSeconds = std::min(prediction.cpu.leastSeconds, *coreTime);
  times.gpuSeconds = *gpuTime;
  // Others run during its overhead, but a GPU runs only so many kernels at once.
  constexpr double leastShare = 1.0 / 32;
  double working = std::max(onGpu.work / onGpu.seconds(), 1 - onGpu.overhead / *gpuTime);
  times.gpuShare = std::max(leastShare, prediction.gpu.share * working);
  return times;
}

} // namespace memcuda::cost
