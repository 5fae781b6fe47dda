#include "samples/costs/Fit.h"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <ostream>
#include <utility>

namespace costs {
namespace {

using namespace memcuda;
using cost::Coefficients;

// The fit starts from what the hardware's rates suggest. It also leans towards that, which settles
// the coefficients that few trials depend on.

struct OperationPrior {
  const char *name;
  cost::OperationCost cost;
};

constexpr std::array<OperationPrior, abi::operationKinds> operationPriors = {{
    {"Index", {0.25, 0.1, 0.1}},           {"LoopIndex", {0.1, 0.1, 0.1}},
    {"Integer", {0.4, 0.25, 0.12}},        {"Float", {0.25, 0.25, 0.2}},
    {"Double", {0.5, 0.5, 0.2}},           {"IntegerDivision", {6, 20, 3}},
    {"FloatDivision", {2.5, 4, 1.5}},      {"DoubleDivision", {6, 12, 2}},
    {"FloatFunction", {6, 8, 6}},          {"DoubleFunction", {15, 20, 12}},
    {"DivergentBranch", {0.7, 1.5, 2}},    {"UniformAccess", {0.5, 0.2, 0.15}},
    {"ConsecutiveAccess", {1, 0.8, 0.25}}, {"InterleavedAccess", {2, 3, 0.25}},
    {"StridedAccess", {24, 8, 0.7}},       {"IndirectAccess", {16, 7, 0.7}},
    {"SharedAccess", {1, 0.4, 0.2}},       {"ScatteredAccess", {3, 6, 0.4}},
    {"SharedAtomic", {4, 16, 1}},          {"GlobalAtomic", {40, 20, 1.5}},
    {"UniformAtomic", {2, 16, 1.5}},       {"Barrier", {1.5, 3, 20}},
    {"WarpOperation", {1, 1.5, 20}},       {"ChainCycle", {1, 0.3, 0.25}},
}};

struct NamedPrior {
  const char *name;
  double Coefficients::*member;
  double value;
};

constexpr auto namedPriors = std::to_array<NamedPrior>({
    {"launchNanoseconds", &Coefficients::launchNanoseconds, 5000},
    {"dispatchCycles", &Coefficients::dispatchCycles, 1.2},
    {"contendedCycles", &Coefficients::contendedCycles, 2},
    {"arithmeticLatency", &Coefficients::arithmeticLatency, 2},
    {"functionLatency", &Coefficients::functionLatency, 50},
    {"sharedLatency", &Coefficients::sharedLatency, 15},
    {"globalLatency", &Coefficients::globalLatency, 100},
    {"bandwidthShare", &Coefficients::bandwidthShare, 0.85},
    {"cacheSpeedup", &Coefficients::cacheSpeedup, 2},
    {"missBytes", &Coefficients::missBytes, 32},
    {"callNanoseconds", &Coefficients::callNanoseconds, 60},
    {"blockNanoseconds", &Coefficients::blockNanoseconds, 5},
    {"avx2Slowdown", &Coefficients::avx2Slowdown, 1.5},
    {"coreCacheBytes", &Coefficients::coreCacheBytes, 2e6},
    {"byteNanoseconds", &Coefficients::byteNanoseconds, 0.07},
    {"missNanoseconds", &Coefficients::missNanoseconds, 2},
    {"teamByteNanoseconds", &Coefficients::teamByteNanoseconds, 0.008},
});

/// Grows with the square of small errors, and only linearly with large ones.
double lossOf(double predicted, double measured) {
  constexpr double small = 0.2;
  double error = std::log(predicted / measured);
  return std::sqrt(error * error + small * small);
}

class Fitter {
public:
  explicit Fitter(const Measurements &measurements) : measurements(measurements) {
    auto add = [&](double &value, double prior) { unknowns.push_back({&(value = prior), prior}); };
    for (size_t kind = 0; kind < operationPriors.size(); ++kind)
      for (auto member : {&cost::OperationCost::gpuCycles, &cost::OperationCost::gangNanoseconds,
                          &cost::OperationCost::threadNanoseconds})
        add(coefficients.operations.values[kind].*member, operationPriors[kind].cost.*member);
    for (const NamedPrior &prior : namedPriors)
      add(coefficients.*prior.member, prior.value);
  }

  /// Changes one coefficient at a time, by ever smaller factors.
  Coefficients run() {
    double least = loss();
    for (double factor : {1.5, 1.2, 1.1, 1.04, 1.02}) {
      for (bool improved = true; improved;) {
        improved = false;
        for (const Unknown &unknown : unknowns) {
          for (double step : {factor, 1 / factor}) {
            double before = std::exchange(*unknown.value, *unknown.value * step);
            if (double now = loss(); now < least) {
              least = now;
              improved = true;
              break;
            }
            *unknown.value = before;
          }
        }
      }
    }
    return coefficients;
  }

private:
  struct Unknown {
    double *value;
    double prior;
  };

  double loss() const {
    constexpr double leaning = 0.5;
    double sum = 0;
    for (const Unknown &unknown : unknowns)
      sum += leaning * std::pow(std::log(*unknown.value / unknown.prior), 2);
    for (const Measurement &row : measurements.all) {
      // Below this, a team's time is that of getting it together, which the model leaves out.
      constexpr double shortestForTeam = 20e-6;
      if (row.isHeldOut || (row.device == Device::Team && row.settled() < shortestForTeam))
        continue;
      cost::Times times = unmeasured.correct(predict(row, measurements, coefficients));
      sum += lossOf(secondsOn(row.device, times, row, measurements.cores), row.settled());
    }
    return sum;
  }

  const Measurements &measurements;
  const cost::SiteCosts unmeasured;
  Coefficients coefficients;
  std::vector<Unknown> unknowns;
};

} // namespace

cost::Prediction predict(const Measurement &row, const Measurements &measurements,
                         const Coefficients &coefficients) {
  abi::CpuLevel level =
      row.device < Device::Team ? static_cast<abi::CpuLevel>(row.device) : measurements.level;
  std::optional<int> resident;
  if (row.residentBlocks > 0)
    resident = row.residentBlocks;
  return {cost::predictOnCpu(row.features, level, coefficients),
          cost::predictOnGpu(row.features, measurements.speeds, resident, coefficients)};
}

double secondsOn(Device device, const cost::Times &times, const Measurement &row, int cores) {
  if (device != Device::Team)
    return device == Device::Gpu ? times.gpuSeconds : times.coreSeconds;
  double busy = std::min<double>(cores, static_cast<double>(volume(row.features.shape.grid)));
  return std::max(times.coreSeconds / busy, times.cpuLeastSeconds);
}

Coefficients fit(const Measurements &measurements) { return Fitter(measurements).run(); }

void print(const Coefficients &coefficients, std::ostream &out) {
  out << std::setprecision(3)
      << "// Printed by `costs fit`, from samples/costs/measurements.txt.\n"
         "#include \"runtime/cost/Coefficients.h\"\n\n"
         "namespace memcuda::cost {\n\n"
         "// clang-format off\n"
         "constinit const Coefficients fitted = {\n"
         "    .operations = {{{\n";
  for (size_t kind = 0; kind < operationPriors.size(); ++kind) {
    const cost::OperationCost &cost = coefficients.operations.values[kind];
    out << "        {" << std::setw(6) << cost.gpuCycles << ", " << std::setw(6)
        << cost.gangNanoseconds << ", " << std::setw(6) << cost.threadNanoseconds << "}, // "
        << operationPriors[kind].name << '\n';
  }
  out << "    }}},\n";
  for (const NamedPrior &prior : namedPriors)
    out << "    ." << prior.name << " = " << coefficients.*prior.member << ",\n";
  out << "};\n// clang-format on\n\n} // namespace memcuda::cost\n";
}

} // namespace costs
