#include "runtime/cost/Costs.h"

#include "runtime/cost/Model.h"
#include "runtime/support/SpinLock.h"

#include <algorithm>

namespace memcuda::cost {
namespace {

struct SiteCosts {
  SpinLock lock;
  Correction core;
  Correction gpu;
};

SiteCosts &costsOf(const Work &work) {
  struct Table {
    SpinLock lock;
    std::map<std::pair<const SiteRecord *, const Kernel *>, SiteCosts> sites;
  };
  static Table &all = *new Table;
  std::scoped_lock lock(all.lock);
  return all.sites[{&work.site, work.call.kernel}];
}

Prediction predict(const Work &work, const Gpu *gpu) {
  constexpr unsigned typicalMultiprocessors = 100;
  return predictRoughly(work.call, work.bytes,
                        gpu ? gpu->multiprocessors() : typicalMultiprocessors);
}

/// Unknown trip counts are the same on both devices, so the other's measurements tell of them.
double carriedOver(const Forecast &forecast, const Correction &own, const Forecast &otherForecast,
                   const Correction &other) {
  std::optional<double> ratio = own.workRatio(forecast);
  if (!ratio && forecast.isGuess)
    ratio = other.workRatio(otherForecast);
  return forecast.overhead + forecast.work * ratio.value_or(1);
}

} // namespace

Times estimate(const Work &work, Gpu *gpu) {
  Prediction model = predict(work, gpu);
  SiteCosts &site = costsOf(work);
  std::scoped_lock lock(site.lock);
  std::optional<double> onCore = site.core.measuredTime(model.core);
  std::optional<double> onGpu = site.gpu.measuredTime(model.gpu);
  double core = onCore ? *onCore : carriedOver(model.core, site.core, model.gpu, site.gpu);
  return {.coreSeconds = core,
          .cpuLeastSeconds = std::min(model.cpuLeastSeconds, core),
          .gpuSeconds = onGpu ? *onGpu : carriedOver(model.gpu, site.gpu, model.core, site.core),
          .gpuShare = model.gpuShare,
          .cpuIsMeasured = onCore.has_value(),
          .gpuIsMeasured = onGpu.has_value()};
}

void recordOnCpu(const Work &work, double coreSeconds) {
  Prediction model = predict(work, nullptr);
  SiteCosts &site = costsOf(work);
  std::scoped_lock lock(site.lock);
  site.core.record(model.core, coreSeconds);
}

void recordOnGpu(const Work &work, Gpu &gpu, double seconds) {
  Prediction model = predict(work, &gpu);
  SiteCosts &site = costsOf(work);
  std::scoped_lock lock(site.lock);
  site.gpu.record(model.gpu, seconds);
}

} // namespace memcuda::cost
