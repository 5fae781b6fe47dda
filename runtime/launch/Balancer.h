// Places a launch's blocks on the CPU, the GPU or both, and learns from how long that takes.
#pragma once

#include "runtime/cost/Costs.h"
#include "runtime/launch/OnCpu.h"
#include "runtime/sharing/Sharing.h"
#include "runtime/split/History.h"

namespace memcuda {

/// The launch can run on the CPU, and earlier work is complete.
class Balancer {
public:
  struct GpuSide {
    /// Asked only when it matters, since it loads the twin.
    std::function<bool()> mayCut;
    /// Runs all the blocks, on the CPU if they do not fit.
    std::function<void(const BlockSet &)> runAlone;
    std::function<void(const BlockSet &, CpuTeam &, const Company &)> runBeside;
  };

  /// `station` is null without a GPU.
  Balancer(const KernelCall &call, const Analysis &analysis, const SiteRecord &site, CpuRoute cpu,
           const Station *station);

  /// Whether the CPU has lately run it in `tinySeconds`, and whether it may yet turn out to.
  bool isTiny() const;
  bool mayBeTiny() const;

  void runOnCpu(const BlockSet &blocks);
  /// While CUDA has no context. Starts it if that is worthwhile, and gives the blocks that are then
  /// better left to the GPU.
  BlockSet runWhileCudaStarts();

  // These need Analysis::isAllOnHost.

  /// The CPU runs the first `share` blocks of the grid, and the GPU the others meanwhile.
  void runShared(uint64_t share, const GpuSide &gpu);
  void runAdaptively(BlockSet blocks, const GpuSide &gpu);

private:
  struct Learnt;

  bool mayCut() const;
  bool looksSmall() const;
  bool mayTryCpu() const;
  void lookAround();
  void book(Devices devices, const Load &part, double cpuBlock);
  Dealer::Guess guess() const;
  cost::Times modelled() const;
  double modelledCpuBlock() const;
  double modelledKernelTime(double cpuBlock) const;
  AxisOrder order() const;
  BlockSet lead(const BlockSet &blocks, CpuTeam::Yields yields);
  bool gpuWouldWin(const Dealer &dealer, double elapsed) const;
  BlockSet split(const BlockSet &blocks, const GpuSide &gpu);
  void learn(const std::function<void(History &)> &change);

  const KernelCall &call;
  const abi::KernelTable &table;
  const Analysis &analysis;
  const SiteRecord &site;
  CpuRoute cpu;
  const Station *station;
  int64_t traffic = 0;
  Load load;
  Learnt *learnt = nullptr;
  /// A copy of the site's, so that other threads may launch there meanwhile.
  History history;
  std::optional<sharing::Booking> booking;
};

} // namespace memcuda
