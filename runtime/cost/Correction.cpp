#include "runtime/cost/Correction.h"

#include <algorithm>
#include <cmath>

namespace memcuda::cost {
namespace {

/// Launches whose work differs by less than this factor count as one size.
constexpr double sameSize = 1.4;

double distance(const Forecast &a, const Forecast &b) {
  return std::max(a.work, b.work) / std::min(a.work, b.work);
}

double median(const std::array<double, 3> &values) {
  auto [low, high] = std::minmax(values[0], values[1]);
  return std::clamp(values[2], low, high);
}

} // namespace

const Correction::Size *Correction::nearest(const Forecast &forecast) const {
  const Size *best = nullptr;
  double least = INFINITY;
  for (const Size &size : sizes) {
    if (size.runs == 0)
      break;
    if (double apart = distance(size.forecast, forecast); apart < least) {
      least = apart;
      best = &size;
    }
  }
  return best;
}

std::optional<double> Correction::measuredTime(const Forecast &forecast) const {
  const Size *size = nearest(forecast);
  if (!size || distance(size->forecast, forecast) > sameSize)
    return std::nullopt;
  return size->ratio * forecast.seconds();
}

std::optional<double> Correction::workRatio(const Forecast &forecast) const {
  const Size *size = nearest(forecast);
  if (!size)
    return std::nullopt;
  // A launch that is mostly overhead says little about the work, so it pulls the ratio little.
  const Forecast &then = size->forecast;
  double measuredWork = std::max(0.0, size->ratio * then.seconds() - then.overhead);
  return (measuredWork + then.overhead) / (then.work + then.overhead);
}

/// A first run is believed as far as the model may be wrong, or as a slow start cannot explain it.
double Correction::believedAtFirst(const Forecast &forecast, double seconds) const {
  double work = forecast.work * workRatio(forecast).value_or(1);
  double plausible = forecast.overhead + work * (forecast.isGuess ? 8 : 2);
  return std::min(seconds, std::max(plausible, seconds - forecast.firstRunExtra));
}

void Correction::record(const Forecast &forecast, double seconds) {
  if (!std::isfinite(seconds) || seconds <= 0)
    return;
  double ratio = seconds / forecast.seconds();
  if (!measuredTime(forecast)) {
    double believed = believedAtFirst(forecast, seconds) / forecast.seconds();
    *std::ranges::min_element(sizes, {}, &Size::lastUse) = {forecast, {ratio}, believed, 1, ++runs};
    return;
  }
  Size &size = sizes[nearest(forecast) - sizes.data()];
  size.latest[size.runs++ % size.latest.size()] = ratio;
  size.lastUse = ++runs;
  // Disturbances only add time. From then on one stray run is ignored, and two are a change.
  size.ratio = size.runs == 2 ? std::min(size.latest[0], ratio) : median(size.latest);
}

} // namespace memcuda::cost
