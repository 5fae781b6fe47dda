#include "runtime/launch/Balancer.h"

#include "runtime/launch/CudaStart.h"
#include "runtime/launch/LaunchLoad.h"
#include "runtime/launch/Tiny.h"
#include "runtime/planning/Chunks.h"

#include <bit>

namespace memcuda {
namespace {

/// Whether a launch has paid for staging slots and device memory yet.
std::atomic<bool> gpuIsWarm = false;

double countOf(const BlockSet &blocks) { return static_cast<double>(blockCount(blocks)); }

} // namespace

struct Balancer::Learnt {
  /// Times that were taken among other programs must not spoil those of an idle machine.
  History &under(const sharing::Contention &others) {
    return others.isNegligible() ? idle : shared;
  }

  std::mutex mutex;
  History idle;
  History shared;
};

Balancer::Balancer(const KernelCall &call, const Analysis &analysis, const SiteRecord &site,
                   CpuRoute cpu, const Station *station)
    : call(call), table(*call.kernel->table), analysis(analysis), site(site), cpu(cpu),
      station(station) {
  Traffic moved = trafficOf(analysis);
  traffic = moved.bytes();
  load = loadOf(call, moved);

  struct Table {
    std::mutex mutex;
    std::map<std::tuple<const SiteRecord *, const Kernel *, int, int, int, bool>, Learnt> sites;
  };
  static Table &all = *new Table;
  auto sizeClass = [](uint64_t size) { return static_cast<int>(std::bit_width(size)); };
  {
    std::scoped_lock lock(all.mutex);
    learnt = &all.sites[{&site, call.kernel, sizeClass(call.blocks().count()),
                         sizeClass(volume(call.shape.block)), sizeClass(traffic),
                         2 * moved.staged > traffic}];
  }
  lookAround();
  load.canSplit = mayCut() && table.writtenVariables.empty() && load.threads > 1;
}

/// Sets the history, and what the load says of the kernel and of other programs.
void Balancer::lookAround() {
  std::unique_lock lock(learnt->mutex);
  history = learnt->idle;
  load.contention = {.cores = static_cast<double>(load.threads)};
  if (looksSmall())
    return;
  History shared = learnt->shared;
  lock.unlock();
  double cpuBlock = history.cpuBlock || !shared.cpuBlock ? guess().cpuBlock : *shared.cpuBlock;
  load.kernelTime =
      history.runsOn(Devices::Gpu) < 2 ? modelledKernelTime(cpuBlock) : history.kernelTime(load);
  bool isBrief = load.demandOn(Devices::Cpu, cpuBlock).seconds() < sharing::longestBrief;
  sharing::Contention others =
      isBrief ? sharing::lastContention(station) : sharing::contention(station);
  if (others.isNegligible()) {
    // Even a rough time saves a long trial of the CPU. It errs towards one.
    if (!history.cpuBlock && shared.cpuBlock)
      history.cpuBlock = *shared.cpuBlock / 2;
    return;
  }
  load.contention = others;
  shared.cpuBlock = shared.cpuBlock ? shared.cpuBlock : history.cpuBlock;
  history = shared;
}

void Balancer::book(Devices devices, const Load &part, double cpuBlock) {
  if (looksSmall())
    return;
  sharing::Demand demand = part.demandOn(devices, cpuBlock);
  if (booking)
    booking->update(demand);
  else
    booking.emplace(station, demand);
}

void Balancer::learn(const std::function<void(History &)> &change) {
  change(history);
  // A run during which the others came or went belongs to neither history.
  if (booking && sharing::lastContention(station).isNegligible() != load.contention.isNegligible())
    return;
  std::scoped_lock lock(learnt->mutex);
  History &site = learnt->under(load.contention);
  site.cpuBlock = site.cpuBlock ? site.cpuBlock : history.cpuBlock;
  change(site);
}

bool Balancer::mayCut() const { return !table.chunkObstacle && !history.lacksTwin; }

bool Balancer::looksSmall() const {
  return !table.hasHiddenWork && traffic <= 256 * KiB &&
         load.blocks * static_cast<double>(volume(call.shape.block)) <= 64 * KiB;
}

bool Balancer::isTiny() const {
  return history.cpuBlock && *history.cpuBlock * load.blocks <= tinySeconds;
}

bool Balancer::mayBeTiny() const {
  return looksSmall() && (isTiny() || history.runsOn(Devices::Cpu) < 2);
}

/// A block cannot be stopped, and one that the GPU runs in a second may take a core a minute.
bool Balancer::mayTryCpu() const {
  constexpr double manyBlocks = 1024;
  if (history.cpuBlock)
    return true;
  if (mayCut())
    return !table.hasHiddenWork || load.blocks >= manyBlocks || history.mayRiskCpu(load, 1);
  return looksSmall() || history.mayRiskCpu(load, load.blocks);
}

Dealer::Guess Balancer::guess() const {
  return {history.cpuBlock ? *history.cpuBlock : modelledCpuBlock(),
          history.gpuBlockWhenSplit(load), call.filter != nullptr};
}

cost::Times Balancer::modelled() const {
  return cost::estimate({site, call, traffic}, /*gpu=*/nullptr);
}

/// A guess that is too short hands a core more blocks than it can give back.
double Balancer::modelledCpuBlock() const {
  constexpr double hiddenWork = 20e-6;
  cost::Times times = modelled();
  bool isOpen = table.hasHiddenWork && times.isGuess && !times.cpuIsMeasured;
  return times.coreSeconds / load.blocks + (isOpen ? hiddenWork : 0);
}

/// The CPU's time tells of trip counts that the model had to guess.
double Balancer::modelledKernelTime(double cpuBlock) const {
  cost::Times times = modelled();
  return times.gpuSeconds * (times.isGuess ? cpuBlock * load.blocks / times.coreSeconds : 1);
}

/// Finding the best order takes longer than a small launch does.
AxisOrder Balancer::order() const {
  return traffic > 4 * MiB ? bestAxisOrder(*analysis.footprints) : rowMajor;
}

BlockSet Balancer::lead(const BlockSet &blocks, CpuTeam::Yields yields) {
  double start = secondsNow();
  Dealer::Guess expected = guess();
  book(Devices::Cpu, load.partOf(countOf(blocks)), expected.cpuBlock);
  // A first guess may be far too short for anyone else to have been told.
  bool isGuessing = booking && !history.cpuBlock;
  auto rebooks = [&](const Dealer &dealer) {
    if (isGuessing && secondsNow() - start > sharing::longestBrief) {
      isGuessing = false;
      book(Devices::Cpu, load.partOf(static_cast<double>(dealer.left().count())),
           dealer.cpuBlock());
    }
    return yields && yields(dealer);
  };
  CpuRoute::Outcome outcome =
      cpu.run({.blocks = blocks, .guess = expected, .yields = isGuessing ? rebooks : yields});
  double seconds = secondsNow() - start;
  if (!outcome.cpuBlock)
    return outcome.left;
  // What it left counts as if it had been run.
  seconds += *outcome.cpuBlock * countOf(outcome.left) / load.cores();
  learn([&](History &site) {
    site.cpuBlock = outcome.cpuBlock;
    site.record(Devices::Cpu, load.partOf(countOf(blocks)), seconds);
  });
  return outcome.left;
}

void Balancer::runOnCpu(const BlockSet &blocks) { lead(blocks, nullptr); }

/// Whether the CPU, working alone, should stop and call in the GPU.
bool Balancer::gpuWouldWin(const Dealer &dealer, double elapsed) const {
  constexpr double coldStart = 20e-3;
  constexpr double warmStart = 200e-6;
  constexpr double margin = 1.25;
  Load rest = load.partOf(static_cast<double>(dealer.left().count()));
  double block = dealer.cpuBlock();
  double withGpu = history.timeOn(history.chooseWithGpu(rest, block), rest, block) +
                   (gpuIsWarm ? warmStart : coldStart);
  // One slow piece among the first few must not decide.
  double patience = std::max(warmStart, withGpu / 32);
  bool knowsEnough = dealer.cpuEvidence() > patience * load.cores() / 2 || elapsed > 8 * patience;
  return elapsed > patience && knowsEnough && !load.isBestLeftOnCpu(block) &&
         block * std::max(rest.blocks / load.cores(), 1.0) > margin * withGpu;
}

BlockSet Balancer::runWhileCudaStarts() {
  BlockSet grid = {call.blocks()};
  if (!mayTryCpu())
    return grid;
  // This also makes the thread wait for CUDA when it exits, should the kernel fail.
  cudastart::countWork(0);
  double start = secondsNow();
  BlockSet left = lead(grid, [&](const Dealer &dealer) {
    double elapsed = secondsNow() - start;
    double ahead = dealer.cpuBlock() * static_cast<double>(dealer.left().count()) / load.cores();
    // The first pieces of a small launch would make it look large.
    constexpr double patience = 2e-3;
    if (elapsed > patience && !load.isBestLeftOnCpu(dealer.cpuBlock()))
      cudastart::expectWork(elapsed + ahead);
    return cudastart::hasFoundGpu() && mayCut() && gpuWouldWin(dealer, elapsed);
  });
  if (!load.isBestLeftOnCpu(guess().cpuBlock))
    cudastart::countWork(secondsNow() - start);
  return left;
}

void Balancer::runShared(uint64_t share, const GpuSide &gpu) {
  BlockSet grid = {analysis.footprints->grid()};
  AxisOrder axes = bestAxisOrder(*analysis.footprints);
  book(Devices::Both, load, guess().cpuBlock);
  auto onGpu = [&](CpuTeam &team, Company &company) {
    company.cpuBlocks = blocksBetween(grid, 0, share, axes);
    gpu.runBeside(blocksBetween(grid, share, blockCount(grid), axes), team, company);
  };
  BlockSet left =
      cpu.run({.blocks = grid, .order = axes, .guess = guess(), .onGpu = onGpu, .share = share})
          .left;
  if (!left.empty())
    gpu.runAlone(left);
}

BlockSet Balancer::split(const BlockSet &blocks, const GpuSide &gpu) {
  Dealer::Guess expected = guess();
  auto onGpu = [&](CpuTeam &team, Company &company) {
    // A chunk costs several calls. The number is rounded so that the plan can be used again.
    constexpr double shortestChunk = 150e-6;
    double chunks = std::clamp(expected.gpuBlock * countOf(blocks) / shortestChunk, 4.0, 32.0);
    company.leastChunks = std::bit_floor(static_cast<unsigned>(chunks));
    gpu.runBeside(blocks, team, company);
  };
  // The GPU is idle by then, so the CPU has met blocks that are slower than those before them.
  auto yields = [&](const Dealer &dealer) {
    constexpr double anotherPass = 500e-6;
    auto left = static_cast<double>(dealer.left().count());
    return dealer.cpuBlock() * left / load.cores() > 2 * dealer.gpuBlock() * left + anotherPass;
  };
  CpuRoute::Outcome outcome = cpu.run(
      {.blocks = blocks, .order = order(), .guess = expected, .yields = yields, .onGpu = onGpu});
  learn([&](History &site) {
    site.cpuBlock = outcome.cpuBlock ? outcome.cpuBlock : site.cpuBlock;
    site.gpuBlock = outcome.gpuBlock ? outcome.gpuBlock : site.gpuBlock;
  });
  return outcome.left;
}

void Balancer::runAdaptively(BlockSet blocks, const GpuSide &gpu) {
  bool isWhole = countOf(blocks) == load.blocks;
  Devices devices = history.cpuBlock || !mayTryCpu() ? history.choose(load) : Devices::Cpu;
  if (devices == Devices::Cpu && isWhole) {
    double start = secondsNow();
    blocks = lead(blocks, [&](const Dealer &dealer) {
      return mayCut() && gpuWouldWin(dealer, secondsNow() - start);
    });
    if (blocks.empty())
      return;
  }
  Load part = load.partOf(countOf(blocks));
  if (devices == Devices::Cpu)
    devices = history.chooseWithGpu(part, guess().cpuBlock);
  if ((part.blocks < load.blocks || devices == Devices::Both) && !gpu.mayCut()) {
    learn([](History &site) { site.lacksTwin = true; });
    if (part.blocks < load.blocks)
      return runOnCpu(blocks);
    book(Devices::Gpu, part, guess().cpuBlock);
    return gpu.runAlone(blocks);
  }

  book(devices, part, guess().cpuBlock);
  double start = secondsNow();
  unsigned slots = Slot::made;
  if (devices == Devices::Both)
    blocks = split(blocks, gpu);
  if (!blocks.empty())
    gpu.runAlone(blocks);
  gpuIsWarm = true;
  // A small part is mostly overhead.
  if (2 * part.blocks > load.blocks)
    learn([&](History &site) {
      site.record(devices, part, secondsNow() - start, Slot::made != slots);
    });
}

} // namespace memcuda
