// The workers that run a launch's blocks in place, alone or beside the GPU.
#pragma once

#include "runtime/executor/Executor.h"
#include "runtime/split/Dealer.h"
#include "runtime/split/Reductions.h"
#include "runtime/support/Sites.h"

namespace memcuda {

/// Seconds on a steady clock.
double secondsNow();

class CpuTeam : public Gate {
public:
  struct Work {
    const KernelCall &call;
    BlockSet blocks;
    AxisOrder order = rowMajor;
    Dealer::Guess guess;
    Reductions reductions;
    /// Whether the GPU works on the reductions' own memory meanwhile.
    bool isBesideGpu = false;
  };

  /// Says whether to stop and leave the rest to the GPU. It is called on any thread, under a lock.
  using Yields = std::function<bool(const Dealer &)>;

  CpuTeam(Executor &executor, Work work);
  /// Stops the workers, and drops a failure.
  ~CpuTeam() override;
  CpuTeam(const CpuTeam &) = delete;
  CpuTeam &operator=(const CpuTeam &) = delete;

  /// The CPU runs exactly that many blocks.
  void fixShare(uint64_t blocks) { dealing.fixBoundary(blocks); }

  /// Before the GPU runs a plan for the last of the blocks that it has not had. The workers then
  /// take blocks whenever they are idle, if the plan allows that.
  void accompany(const Plan &plan);
  bool grants(uint32_t offer) override;
  void ended(uint32_t offer) override;
  /// How many of that plan's offers the GPU has had.
  uint32_t offersGranted();

  /// For a caller that has other things to attend to. The workers run all the blocks, `help` runs a
  /// few if that is of use, and `finish` follows once it `isOver`.
  void startAlone();
  bool help() { return job && executor.fillOnce(*job); }
  bool hasBlocksLeft();
  bool isOver() const { return !job || executor.progressOf(*job) >= Job::Progress::Done; }

  /// The GPU is through. Runs blocks until `yields`, and gives those that nobody has run.
  BlockSet finish(Yields yields = nullptr);

  /// Adds the blocks that the CPU has taken.
  void count(Counters &counters);
  /// After `finish`.
  const Dealer &dealer() const { return dealing; }

private:
  Job::Filling fill(unsigned thread);
  const KernelCall &callFor(unsigned thread);
  void startWorkers();
  void joinWorkers();
  void stopWorkers();

  Executor &executor;
  const Work work;

  /// Guards the next few.
  SpinLock mutex;
  Dealer dealing;
  Yields yields;
  bool isStopping = false;
  uint64_t rejected = 0;
  /// Where the plan's offers start, and where the first one ends.
  std::vector<uint64_t> starts;
  uint64_t top = 0;

  /// One for each thread, or one for all, or none.
  std::vector<std::optional<Reductions::Copy>> copies;
  std::optional<Job> job;
};

} // namespace memcuda
