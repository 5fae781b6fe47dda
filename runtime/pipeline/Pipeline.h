// One execution of a pipeline whose iterations overlap. It turns its actors into a region's tasks.
#pragma once

#include "runtime/pipeline/Balance.h"
#include "runtime/pipeline/Fusion.h"
#include "runtime/pipeline/StagePlan.h"
#include "runtime/tasks/Region.h"

#include <memcuda/pipeline.h>

namespace memcuda::pipeline {

/// Only the program's thread uses it. After a failure, each function throws ProgramException once
/// the earlier iterations have finished.
class Pipeline {
public:
  Pipeline(const abi::RangeList &buffers, Address frame);

  void iterate();
  void launch(const abi::Clauses &clauses, KernelCall call, SiteRecord &site);
  /// A stage's first run shows whether it calls CUDA, which is only ordered on this thread.
  bool mayDefer(const abi::Site &stage);
  void defer(const abi::RangeList &sections, std::function<void(const abi::Moves &)> body);

  /// A stage that this thread runs.
  struct Visit {
    StagePlan plan;
    residency::HostWork work;
    Actor &actor;
    uint64_t interruptions;
  };
  /// Returns when its statement may run.
  Visit enter(const abi::RangeList &sections);
  void leave(Visit &visit, const abi::RangeList &sections);

  void touch(ByteRange bytes, bool writes);
  void settle();
  void finish();

private:
  struct Flight {
    tasks::TaskId task;
    uint64_t iteration;
    std::shared_ptr<const tasks::Description> what;
  };

  Actor &actorAt(SiteRecord &site);
  void submit(std::unique_ptr<tasks::Task> task);
  void flush();
  /// Waits for the unfinished tasks that pass `test`.
  void await(const std::function<bool(const Flight &)> &test);
  void awaitConflicts(const tasks::Accesses &accesses);
  void stopIfHalted();
  void noteWrites(const tasks::Description &what);
  void reclaim(const ByteSet &bytes);

  /// Their threads and memory outlive the region's tasks.
  Actors actors;

public:
  Buffers buffers;
  tasks::Region region;

private:
  Balance balance;
  Fusion fusion;
  unsigned fusedStage = 0;
  std::deque<Flight> flights;
  /// What the loop has used between actors, and no actor has written since.
  ByteSet readable;
  /// It is -1 before the first.
  uint64_t iteration = UINT64_MAX;
  /// When the steady state began.
  double steadySince = 0;
};

} // namespace memcuda::pipeline
