#include "samples/costs/Judgement.h"

#include "samples/costs/Fit.h"

#include <algorithm>
#include <iomanip>
#include <ostream>

namespace costs {
namespace {

using namespace memcuda;

/// One trial at one size.
struct Case {
  const Measurement *core = nullptr;
  const Measurement *gpu = nullptr;
  /// May be null.
  const Measurement *team = nullptr;
  cost::Prediction prediction;
};

std::vector<Case> casesOf(const Measurements &measurements, bool heldOut) {
  std::vector<Case> cases;
  for (const Measurement &gpu : measurements.all) {
    if (gpu.device != Device::Gpu || gpu.isHeldOut != heldOut)
      continue;
    auto on = [&](Device device) {
      auto found = std::ranges::find_if(measurements.all, [&](const Measurement &row) {
        return row.device == device && row.trial == gpu.trial && row.size == gpu.size;
      });
      return found == measurements.all.end() ? nullptr : &*found;
    };
    if (const Measurement *core = on(static_cast<Device>(measurements.level)))
      cases.push_back({core, &gpu, on(Device::Team), predict(gpu, measurements)});
  }
  if (cases.empty())
    throw std::runtime_error("no launch was measured on both devices");
  return cases;
}

void record(cost::SiteCosts &site, const Case &launch, size_t runs) {
  for (size_t run = 0; run < runs; ++run) {
    site.core.record(launch.prediction.cpu.core, launch.core->seconds[run]);
    site.gpu.record(launch.prediction.gpu.time, launch.gpu->seconds[run]);
  }
}

cost::Times after(size_t runs, const Case &launch) {
  cost::SiteCosts site;
  record(site, launch, runs);
  return site.correct(launch.prediction);
}

/// Each device's time, from two runs on the other.
cost::Times afterOtherDevice(const Case &launch) {
  cost::SiteCosts both;
  record(both, launch, 2);
  return {.coreSeconds = cost::SiteCosts{.gpu = both.gpu}.correct(launch.prediction).coreSeconds,
          .gpuSeconds = cost::SiteCosts{.core = both.core}.correct(launch.prediction).gpuSeconds};
}

/// Factors by which predictions were too large or too small.
class Errors {
public:
  void add(double predicted, const Measurement &row) {
    double ratio = predicted / row.settled();
    factors.push_back(std::max(ratio, 1 / ratio));
  }

  void print(std::ostream &out) {
    std::ranges::sort(factors);
    if (factors.empty())
      out << " | |";
    else
      out << ' ' << factors[factors.size() / 2] << " | " << factors.back() << " |";
  }

private:
  std::vector<double> factors;
};

using Estimator = std::function<std::optional<cost::Times>(const Case &)>;

void printRow(const std::string &title, std::span<const Case> cases, const Estimator &estimate,
              std::ostream &out) {
  Errors core;
  Errors gpu;
  int count = 0;
  for (const Case &launch : cases) {
    if (std::optional<cost::Times> times = estimate(launch)) {
      core.add(times->coreSeconds, *launch.core);
      gpu.add(times->gpuSeconds, *launch.gpu);
      ++count;
    }
  }
  out << "| " << title << " | " << count << " |";
  gpu.print(out);
  core.print(out);
  out << '\n';
}

void printErrors(const std::vector<Case> &cases, std::ostream &out) {
  auto unmeasuredIf = [](auto wanted) -> Estimator {
    return [=](const Case &launch) {
      return wanted(launch) ? std::optional(after(0, launch)) : std::nullopt;
    };
  };
  auto isGuess = [](const Case &launch) { return launch.gpu->features.isGuess; };
  auto isLong = [](const Case &launch) { return launch.gpu->settled() > 20e-6; };
  auto afterSmallerSize = [&](const Case &launch) -> std::optional<cost::Times> {
    if (&launch == cases.data() || (&launch - 1)->gpu->trial != launch.gpu->trial)
      return std::nullopt;
    cost::SiteCosts site;
    record(site, *(&launch - 1), 2);
    return site.correct(launch.prediction);
  };

  out << "| Measured before | Launches | GPU, median | GPU, worst | Core, median | Core, worst |\n"
         "|---|---|---|---|---|---|\n";
  printRow("Nothing", cases, std::bind_front(after, 0), out);
  printRow("Nothing; over 20 µs on the GPU", cases, unmeasuredIf(isLong), out);
  printRow("Nothing; loops counted", cases, unmeasuredIf(std::not_fn(isGuess)), out);
  printRow("Nothing; loops guessed", cases, unmeasuredIf(isGuess), out);
  printRow(
      "Two runs on the other device; loops guessed", cases,
      [&](const Case &launch) {
        return isGuess(launch) ? std::optional(afterOtherDevice(launch)) : std::nullopt;
      },
      out);
  printRow("Two runs at the next smaller size", cases, afterSmallerSize, out);
  printRow("One run", cases, std::bind_front(after, 1), out);
  printRow("Two runs", cases, std::bind_front(after, 2), out);
}

void printChoices(const std::vector<Case> &cases, int cores, std::ostream &out) {
  out << "\n| The GPU against | Launches | The GPU is faster | The model picks the faster |\n"
         "|---|---|---|---|\n";
  for (auto rival : {&Case::core, &Case::team}) {
    int count = 0;
    int gpuWins = 0;
    int right = 0;
    for (const Case &launch : cases) {
      const Measurement *cpu = launch.*rival;
      if (!cpu)
        continue;
      cost::Times times = after(0, launch);
      bool isFaster = launch.gpu->settled() < cpu->settled();
      ++count;
      gpuWins += isFaster;
      right += isFaster == (times.gpuSeconds < secondsOn(cpu->device, times, *cpu, cores));
    }
    out << "| " << (rival == &Case::core ? "One core" : "All cores") << " | " << count << " | "
        << gpuWins << " | " << right << " |\n";
  }
}

void printCases(const std::vector<Case> &cases, std::ostream &out) {
  constexpr double microseconds = 1e6;
  out << "\n| Trial | Size | GPU, µs | Predicted | Core, µs | Predicted |\n"
         "|---|---|---|---|---|---|\n";
  for (const Case &launch : cases) {
    cost::Times times = after(0, launch);
    out << "| " << launch.gpu->trial << " | " << launch.gpu->size << " |";
    for (double seconds :
         {launch.gpu->settled(), times.gpuSeconds, launch.core->settled(), times.coreSeconds})
      out << ' ' << seconds * microseconds << " |";
    out << '\n';
  }
}

} // namespace

void judge(const Measurements &measurements, bool heldOut, std::ostream &out) {
  std::vector<Case> cases = casesOf(measurements, heldOut);
  out << std::fixed << std::setprecision(2);
  printErrors(cases, out);
  printChoices(cases, measurements.cores, out);
  printCases(cases, out);
}

} // namespace costs
