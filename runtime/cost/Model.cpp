#include "runtime/cost/Model.h"

#include "runtime/scheduling/Warps.h"

#include <algorithm>
#include <cmath>

namespace memcuda::cost {
namespace {

using enum abi::Operation;
constexpr double nanosecond = 1e-9;

double countOf(Dim3 size) { return std::max(1.0, static_cast<double>(volume(size))); }

double threadsOf(const Features &features) {
  return countOf(features.shape.grid) * countOf(features.shape.block);
}

double sumOf(const PerOperation<double> &counts, std::initializer_list<abi::Operation> kinds) {
  double sum = 0;
  for (abi::Operation kind : kinds)
    sum += counts[kind];
  return sum;
}

/// For limits that overlap imperfectly: the largest, and a little more if another is near it.
double overlapped(std::initializer_list<double> times) {
  double squares = 0;
  for (double time : times)
    squares += time * time;
  return std::sqrt(squares);
}

/// A footprint may be far larger than what the threads touch.
double trafficOf(const Features &features) {
  constexpr double word = 8;
  constexpr double sector = 32;
  const PerOperation<double> &counts = features.perThread;
  double perThread = word * sumOf(counts, {UniformAccess, ConsecutiveAccess, InterleavedAccess}) +
                     sector * sumOf(counts, {StridedAccess, IndirectAccess, GlobalAtomic});
  return std::min(features.bytes, perThread * threadsOf(features));
}

/// The part of the accesses that go beyond a cache.
double missShare(double bytes, double cacheBytes) {
  return bytes * bytes / (bytes * bytes + cacheBytes * cacheBytes);
}

/// The cycles for which `warps` keep one multiprocessor's units busy.
double issueCycles(const Features &features, double warps, const GpuSpeeds &speeds,
                   const Coefficients &coefficients) {
  std::array<scheduling::UnitLoad, abi::operationKinds> loads;
  for (size_t index = 0; index < loads.size(); ++index) {
    auto kind = static_cast<abi::Operation>(index);
    double cycles = coefficients.operations[kind].gpuCycles;
    if (kind == Double || kind == DoubleDivision || kind == DoubleFunction)
      cycles *= speeds.floatsPerDouble / GpuSpeeds().floatsPerDouble;
    if (kind != ChainCycle)
      loads[index] = {features.perWarp[kind], 1 / cycles};
  }
  return scheduling::pessimisticCycles(warps, loads);
}

/// The cycles that one warp would take alone.
double latencyCycles(const PerOperation<double> &counts, const Coefficients &coefficients) {
  return coefficients.operations[ChainCycle].gpuCycles * counts[ChainCycle] +
         coefficients.arithmeticLatency *
             sumOf(counts, {Index, Integer, Float, Double, DivergentBranch}) +
         coefficients.functionLatency *
             sumOf(counts, {IntegerDivision, FloatDivision, DoubleDivision, FloatFunction,
                            DoubleFunction}) +
         coefficients.sharedLatency *
             sumOf(counts, {SharedAccess, ScatteredAccess, SharedAtomic, Barrier, WarpOperation}) +
         coefficients.globalLatency *
             sumOf(counts, {ConsecutiveAccess, InterleavedAccess, StridedAccess, IndirectAccess});
}

double gpuMemorySeconds(const Features &features, const GpuSpeeds &speeds,
                        const Coefficients &coefficients) {
  double traffic = trafficOf(features);
  double missed = missShare(traffic, speeds.cacheBytes);
  double scattered = threadsOf(features) * features.perThread[IndirectAccess];
  double bytes = missed * (traffic + scattered * coefficients.missBytes) +
                 (1 - missed) * traffic / coefficients.cacheSpeedup;
  return bytes / (coefficients.bandwidthShare * speeds.memoryBytesPerSecond);
}

} // namespace

GpuPrediction predictOnGpu(const Features &features, const GpuSpeeds &speeds,
                           std::optional<int> residentBlocks, const Coefficients &coefficients) {
  constexpr double mostResidentBlocks = 32;
  constexpr double loadingKernel = 5e-3;
  double blocks = countOf(features.shape.grid);
  double warpsInBlock = std::ceil(countOf(features.shape.block) / abi::lanesPerWarp);
  double fitting = std::floor(speeds.threadsPerMultiprocessor / abi::lanesPerWarp / warpsInBlock);
  double resident = residentBlocks ? *residentBlocks : std::clamp(fitting, 1.0, mostResidentBlocks);

  // The busiest multiprocessor runs its blocks in waves.
  double itsBlocks = std::ceil(blocks / speeds.multiprocessors);
  double together = std::min(itsBlocks, resident);
  double waves = itsBlocks / together;
  double issue = waves * issueCycles(features, together * warpsInBlock, speeds, coefficients);
  double latency = std::ceil(waves) * latencyCycles(features.perWarp, coefficients);
  double central =
      blocks * (coefficients.dispatchCycles +
                coefficients.contendedCycles * warpsInBlock * features.perWarp[UniformAtomic]);
  double memory = gpuMemorySeconds(features, speeds, coefficients) * speeds.cyclesPerSecond;
  double cycles = overlapped({issue, latency, central, memory});

  double slots = blocks / (speeds.multiprocessors * resident);
  double units = issue / cycles * blocks / (speeds.multiprocessors * itsBlocks);
  return {{coefficients.launchNanoseconds * nanosecond, cycles / speeds.cyclesPerSecond,
           features.isGuess, loadingKernel},
          std::min(1.0, std::max({slots, units, memory / cycles}))};
}

CpuPrediction predictOnCpu(const Features &features, abi::CpuLevel level,
                           const Coefficients &coefficients) {
  constexpr double gangLanes = 16;
  constexpr double freshByteSeconds = 1e-9;
  constexpr double coldCodeSeconds = 50e-6;
  bool isVector = features.isVectorised && level != abi::CpuLevel::Baseline;
  const PerOperation<double> &counts = isVector ? features.perWarp : features.perThread;
  auto costOf = [&](abi::Operation kind) {
    const OperationCost &cost = coefficients.operations[kind];
    return counts[kind] * (isVector ? cost.gangNanoseconds : cost.threadNanoseconds);
  };
  double arithmetic = 0;
  for (size_t kind = 0; kind < abi::operationKinds; ++kind)
    if (kind != static_cast<size_t>(ChainCycle))
      arithmetic += costOf(static_cast<abi::Operation>(kind));
  if (isVector && level == abi::CpuLevel::Avx2)
    arithmetic *= coefficients.avx2Slowdown;

  // A gang stays within a row of the block.
  double threads = threadsOf(features);
  double row = std::max(1U, features.shape.block[0]);
  double runs = isVector ? threads / row * std::ceil(row / gangLanes) : threads;
  double traffic = trafficOf(features);
  double missed = missShare(traffic, coefficients.coreCacheBytes);
  double scattered = threads * sumOf(features.perThread, {StridedAccess, IndirectAccess});
  double work = countOf(features.shape.grid) * coefficients.blockNanoseconds +
                missed * scattered * coefficients.missNanoseconds +
                overlapped({runs * arithmetic, runs * costOf(ChainCycle),
                            missed * traffic * coefficients.byteNanoseconds});
  return {{coefficients.callNanoseconds * nanosecond, work * nanosecond, features.isGuess,
           coldCodeSeconds + traffic * freshByteSeconds},
          missed * traffic * coefficients.teamByteNanoseconds * nanosecond};
}

} // namespace memcuda::cost
