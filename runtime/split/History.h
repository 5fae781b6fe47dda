// What a launch site has learnt about launches of one size, and where it places the next.
#pragma once

#include "runtime/sharing/Claim.h"
#include "runtime/sharing/Contention.h"

#include <array>
#include <cstdint>
#include <optional>

namespace memcuda {

enum class Devices { Cpu, Gpu, Both };

/// What is known about a launch before it runs. Times are in seconds.
struct Load {
  double blocks = 0;
  unsigned threads = 1;
  /// The least that its bytes could take on the link, and the cores' time for staging them.
  double linkTime = 0;
  double stagingTime = 0;
  bool canSplit = false;
  /// Roughly, on an idle GPU. It says what a launch would wait for, and where a split starts.
  double kernelTime = 0;
  sharing::Contention contention;

  Load partOf(double someBlocks) const;
  /// What other programs leave of the threads.
  double cores() const { return threads / contention.cpuSlowdown; }
  /// Given one core's time for a block.
  sharing::Demand demandOn(Devices devices, double cpuBlock) const;
  /// Whether cores are short, and the GPU would save none of their time.
  bool isBestLeftOnCpu(double cpuBlock) const;
  /// How many times as long as on an idle machine it should take.
  double slowdownOn(Devices devices, double cpuBlock) const;
};

/// A choice that has not been tried is given its best possible time. So each is tried if, and only
/// if, it might win. It has no lock.
class History {
public:
  /// The CPU counts only if `cpuBlock` is known.
  Devices choose(const Load &load) const;
  /// The better of the two that use the GPU, given one core's time for a block.
  Devices chooseWithGpu(const Load &load, double cpuBlock) const;
  double timeOn(Devices devices, const Load &load, double cpuBlock) const;
  /// Whether the time that a few blocks on the CPU might take, at worst, can be afforded.
  bool mayRiskCpu(const Load &load, double blocks) const;

  /// For Load::kernelTime, from the GPU's runs on an idle machine. It must have had some.
  double kernelTime(const Load &load) const;

  unsigned runsOn(Devices devices) const { return recordOf(devices).runs; }
  /// A run that had to make staging slots says as little as a first one.
  void record(Devices devices, const Load &load, double seconds, bool madeSlots = false);
  /// The GPU's time from block to block while it has the CPU beside it.
  double gpuBlockWhenSplit(const Load &load) const;

  /// As last measured: one core's time for a block, and the GPU's in a split.
  std::optional<double> cpuBlock;
  std::optional<double> gpuBlock;
  /// The GPU has turned out to run the grid only in one piece.
  bool lacksTwin = false;

private:
  struct Record {
    unsigned runs = 0;
    /// The latest times, for each block, without the slowdown that was expected.
    std::array<double, 3> latest = {};
    /// What the others have had since it last ran.
    unsigned launchesSince = 0;
    double secondsSince = 0;

    /// Of those times. A first run is slow, so of two the faster is typical.
    double typical() const;
    double fastest() const;
    double last() const { return latest[(runs - 1) % latest.size()]; }
  };

  double forecast(Devices devices, const Load &load, double cpuBlock) const;
  bool deservesAnotherRun(Devices loser, const Load &load, double timeToBeat) const;
  const Record &recordOf(Devices devices) const { return records[static_cast<size_t>(devices)]; }

  std::array<Record, 3> records;
  double secondsSpent = 0;
};

} // namespace memcuda
