// Runs blocks on copies of their memory, in as many passes as device memory calls for.
#pragma once

#include "runtime/executor/Executor.h"
#include "runtime/planning/Counting.h"
#include "runtime/planning/Planner.h"
#include "runtime/split/CpuTeam.h"
#include "runtime/support/Settings.h"
#include "runtime/support/Sites.h"

namespace memcuda {

struct PassOptions {
  /// If set, the passes go into this stream instead of being waited for.
  std::optional<ProgramStream> stream;
  /// Both are set if the CPU works on the launch too. The passes end when the team denies the GPU a
  /// chunk, or one does not fit. The team then has the blocks that are left.
  CpuTeam *team = nullptr;
  const Company *company = nullptr;
  std::optional<int64_t> chunkBytes;
  /// Whether other programs' kernels take turns with this one.
  bool sharesGpu = false;
  int64_t memoryLimit = INT64_MAX;
  /// Frees about that much memory that kept data holds. Returns false if it freed none.
  std::function<bool(int64_t)> makeRoom;
  /// The `wholePlan` of an earlier launch, if nothing that it depends on has changed.
  std::shared_ptr<const Plan> knownPlan;

  /// For a launch on kept data. The first says whether a pass can run. The second is told that it
  /// has, and gives the bytes that are then present.
  Residents residents;
  std::function<bool(const Footprint &)> beforePass;
  std::function<ByteSet(const Footprint &)> afterPass;
  /// As in KeptSurvivors.
  int64_t *forgottenBytes = nullptr;
};

struct PassOutcome {
  /// The blocks that did not run, because not even the smallest pass fitted.
  BlockSet left;
  int64_t bytesNeeded = 0;
  /// A new plan that ran the whole grid in one pass.
  std::shared_ptr<const Plan> wholePlan;
};

/// Whether the GPU can run the grid in parts.
bool mayCut(Gpu &gpu, const KernelCall &call);

/// The device memory for `plan`, which is null if it needs none. Nothing if it cannot be had.
std::optional<DevicePool::Block> acquireBlock(Station &station, const Plan &plan,
                                              Counters &counters,
                                              const std::function<void()> &freeSome = nullptr);

/// The whole grid as one step, if it moves little enough.
std::optional<Plan> planOneStep(const Station &station, const LaunchFootprints &footprints,
                                std::vector<PointerTraits> traits, const PassOptions &options);

/// Adds what it does to `counters` as it goes.
PassOutcome runPasses(Executor &executor, Station &station, const KernelCall &call,
                      const LaunchFootprints &footprints, std::vector<PointerTraits> traits,
                      const BlockSet &blocks, PassOptions options, Counters &counters);

} // namespace memcuda
