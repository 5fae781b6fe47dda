// Turns a launch's footprints into plans. Nothing here touches a device or a user's memory.
#pragma once

#include "runtime/planning/Chunks.h"
#include "runtime/planning/Layout.h"
#include "runtime/planning/Packing.h"
#include "runtime/planning/Plan.h"

#include <deque>

namespace memcuda {

struct GpuTuning {
  ChunkGoal chunk;
  Packer::Sizes pieces;
  /// A plan that moves no more than this is a single step.
  int64_t shortBytes = 0;
};

/// Plans blocks on one GPU, a pass at a time. A pass is a box of blocks whose data fits in device
/// memory; it starts and ends with the host up to date, kept data aside.
class GpuPlanner {
public:
  /// Calls its second argument with each number below its first, on any threads.
  using ForEach = std::function<void(size_t, const std::function<void(size_t)> &)>;

  /// `mayCut` is false for a kernel that must run whole.
  GpuPlanner(const LaunchFootprints &launch, std::vector<PointerTraits> traits,
             const BlockSet &blocks, bool mayCut, GpuTuning tuning, ForEach forEach,
             Residents residents = {});

  bool finished() const { return pending.empty(); }

  /// The next pass, if the first pending blocks can be made to fit. It stays pending until
  /// `popPass`, so that it can be planned again for less memory.
  std::optional<Plan> planPass(int64_t memoryLimit);
  /// About what the next pass would take if it were not cut.
  int64_t bytesWanted() const;
  /// Of the pass that was planned last.
  const Footprint &plannedFootprint() const { return planned; }
  /// Says which kept bytes the next pass will find on the GPU.
  void setPresent(ByteSet present) { residents.present = std::move(present); }
  /// Gives the blocks of the pass that was planned last, or that could not be.
  BlockBox popPass();
  /// After `planPass` gave nothing: what the smallest possible pass would take.
  int64_t leastBytesNeeded() const { return leastBytes; }

private:
  AxisOrder axisOrder();
  Sharing sharingFor(const BlockBox &pass) const;
  int64_t estimateBytes(const Footprint &footprint) const;
  bool cutFirstPass(int64_t memoryLimit);
  std::vector<ByteRange> registrations() const;
  Plan shortPlan(const BlockBox &pass, const Footprint &footprint) const;
  Plan shortPlan(const BlockBox &pass, const Footprint &footprint, const Touched &all,
                 Packer::Baseline baseline) const;
  Plan pipelinedPlan(const BlockBox &pass, const Footprint &footprint);

  const LaunchFootprints &launch;
  std::vector<PointerTraits> traits;
  std::deque<BlockBox> pending;
  bool mayCut;
  GpuTuning tuning;
  ForEach forEach;
  Residents residents;
  std::optional<AxisOrder> order;
  Footprint planned;
  int64_t leastBytes = 0;
};

/// Adds steps that run `blocks` in place, cut so that `workers` threads share them evenly.
void addCpuSteps(Plan &plan, const BlockSet &blocks, const Shape &shape, unsigned workers);

} // namespace memcuda
