#include "runtime/split/History.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace memcuda {
namespace {

/// A launch with its copies and its wait, and what a split adds to that.
constexpr double gpuOverhead = 20e-6;
constexpr double splitOverhead = 150e-6;
/// What a first run on the GPU may spend on memory, staging slots and loading the kernel.
constexpr double gpuStart = 50e-3;

/// A split's times vary more than one device's, so it must win clearly.
double handicapOf(Devices devices, const Load &load) {
  if (devices != Devices::Both)
    return 1;
  // Where both devices are wanted, it takes from other programs the one that it uses badly.
  const sharing::Contention &others = load.contention;
  return std::max(
      1.04, std::sqrt(others.cpuSlowdown * std::max(others.gpuSlowdown, others.linkSlowdown)));
}

} // namespace

Load Load::partOf(double someBlocks) const {
  double part = someBlocks / blocks;
  return {someBlocks, threads,           linkTime * part, stagingTime * part,
          canSplit,   kernelTime * part, contention};
}

sharing::Demand Load::demandOn(Devices devices, double cpuBlock) const {
  sharing::Demand onCpu = {static_cast<unsigned>(std::clamp<double>(blocks, 1, threads)),
                           cpuBlock * blocks};
  sharing::Demand onGpu = {threads, stagingTime, kernelTime, linkTime};
  if (devices != Devices::Both)
    return devices == Devices::Cpu ? onCpu : onGpu;
  double cpuTime = onCpu.secondsUnder(contention);
  double gpuShare = cpuTime > 0 ? cpuTime / (cpuTime + onGpu.secondsUnder(contention)) : 0;
  return {threads, std::lerp(onCpu.coreSeconds, stagingTime, gpuShare), gpuShare * kernelTime,
          gpuShare * linkTime};
}

bool Load::isBestLeftOnCpu(double cpuBlock) const {
  // With its calls and its polling, staging takes this much longer than a bare copy.
  constexpr double realStaging = 1.7;
  return contention.takesCores() && cpuBlock * blocks <= realStaging * stagingTime;
}

double Load::slowdownOn(Devices devices, double cpuBlock) const {
  if (contention.isNegligible())
    return 1;
  Load idle = *this;
  idle.contention = {.cores = static_cast<double>(threads)};
  double idleTime = idle.demandOn(devices, cpuBlock).seconds();
  return idleTime > 0 ? demandOn(devices, cpuBlock).secondsUnder(contention) / idleTime : 1;
}

double History::Record::fastest() const {
  return std::ranges::min(std::span(latest).first(std::min<size_t>(runs, latest.size())));
}

double History::Record::typical() const {
  if (runs < latest.size())
    return fastest();
  std::array sorted = latest;
  std::ranges::sort(sorted);
  return sorted[sorted.size() / 2];
}

double History::forecast(Devices devices, const Load &load, double cpuBlock) const {
  double cpuWork = cpuBlock * load.blocks;
  if (devices == Devices::Cpu)
    return cpuWork / std::min(load.cores(), load.blocks);
  if (devices == Devices::Gpu)
    return gpuOverhead + std::max(load.linkTime, load.stagingTime / load.threads) *
                             load.slowdownOn(devices, cpuBlock);

  // A core that stages a block could compute it instead. If that is no slower, the GPU is no help.
  if (!load.canSplit || cpuWork <= load.stagingTime)
    return INFINITY;
  // The GPU is busy throughout, and the cores' time goes to its staging and to their own blocks.
  double gpuAlone = timeOn(Devices::Gpu, load, cpuBlock);
  if (gpuBlock && recordOf(Devices::Gpu).runs == 0)
    gpuAlone = *gpuBlock * load.blocks;
  double gpuShare = cpuWork / (gpuAlone * load.cores() + cpuWork - load.stagingTime);
  return splitOverhead + std::min(gpuShare, 1.0) * gpuAlone;
}

double History::timeOn(Devices devices, const Load &load, double cpuBlock) const {
  const Record &record = recordOf(devices);
  if (record.runs == 0 || (devices == Devices::Both && !load.canSplit))
    return forecast(devices, load, cpuBlock);
  double measured = record.typical() * load.blocks * load.slowdownOn(devices, cpuBlock);
  if (record.runs > 1)
    return measured;
  // A first run says little. On the CPU it may have touched fresh pages.
  if (devices == Devices::Cpu)
    return std::min(measured / 4, forecast(devices, load, cpuBlock));
  return std::clamp(forecast(devices, load, cpuBlock), measured - gpuStart, measured);
}

Devices History::chooseWithGpu(const Load &load, double cpuBlock) const {
  double split = handicapOf(Devices::Both, load) * timeOn(Devices::Both, load, cpuBlock);
  return split < timeOn(Devices::Gpu, load, cpuBlock) ? Devices::Both : Devices::Gpu;
}

bool History::deservesAnotherRun(Devices loser, const Load &load, double timeToBeat) const {
  constexpr unsigned leastLaunches = 12;
  constexpr double affordable = 0.01;
  const Record &record = recordOf(loser);
  if (record.runs == 0 || (loser == Devices::Both && !load.canSplit))
    return false;
  double scale =
      handicapOf(loser, load) * load.blocks * load.slowdownOn(loser, cpuBlock.value_or(0));
  // One good run does not move a median, so it gets the chance of a second.
  if (record.launchesSince == 0)
    return record.runs >= record.latest.size() && scale * record.last() < timeToBeat;
  // Data and machines change, so a loser runs again once that is a small part of the time spent.
  // One device alone is steady, and its slow runs were probably the machine's doing.
  double hoped = scale * (loser == Devices::Both ? record.typical() : record.fastest());
  return record.launchesSince >= leastLaunches &&
         hoped - timeToBeat <= affordable * record.secondsSince;
}

Devices History::choose(const Load &load) const {
  if (!cpuBlock)
    return Devices::Gpu;
  if (load.isBestLeftOnCpu(*cpuBlock))
    return Devices::Cpu;
  auto timeOf = [&](Devices devices) {
    return handicapOf(devices, load) * timeOn(devices, load, *cpuBlock);
  };
  Devices best = chooseWithGpu(load, *cpuBlock);
  if (timeOf(Devices::Cpu) <= timeOf(best))
    best = Devices::Cpu;
  for (Devices loser : {Devices::Cpu, Devices::Gpu, Devices::Both})
    if (loser != best && deservesAnotherRun(loser, load, timeOf(best)))
      return loser;
  return best;
}

bool History::mayRiskCpu(const Load &load, double blocks) const {
  // How much slower than a multiprocessor a core can be, and about how many of those there are.
  constexpr double slowdown = 50;
  constexpr double multiprocessors = 128;
  constexpr double unnoticed = 5e-3;
  constexpr double affordable = 0.05;
  if (recordOf(Devices::Gpu).runs < 2)
    return false;
  double oneBlock = timeOn(Devices::Gpu, load, 0) * std::min(1.0, multiprocessors / load.blocks);
  double risk = slowdown * oneBlock * std::ceil(blocks / load.cores());
  return risk <= std::max(unnoticed, affordable * secondsSpent);
}

void History::record(Devices devices, const Load &load, double seconds, bool madeSlots) {
  secondsSpent += seconds;
  for (Record &other : records) {
    ++other.launchesSince;
    other.secondsSince += seconds;
  }
  Record &own = records[static_cast<size_t>(devices)];
  if (madeSlots && own.runs == 1)
    own.runs = 0;
  own.latest[own.runs++ % own.latest.size()] =
      seconds / load.blocks / load.slowdownOn(devices, cpuBlock.value_or(0));
  own.launchesSince = 0;
  own.secondsSince = 0;
}

double History::kernelTime(const Load &load) const {
  // How far a pipeline may fall short of its forecast.
  constexpr double shortfall = 1.5;
  const Record &record = recordOf(Devices::Gpu);
  double transfers = std::max(load.linkTime, load.stagingTime / load.threads);
  return std::max(record.typical() * load.blocks - shortfall * transfers, 0.0);
}

double History::gpuBlockWhenSplit(const Load &load) const {
  return gpuBlock.value_or(std::max(timeOn(Devices::Gpu, load, 0), load.kernelTime) / load.blocks);
}

} // namespace memcuda
