// A thread's outermost `tasks` statement, which those inside it share, or the tasks of a pipeline.
#pragma once

#include "runtime/residency/RangeList.h"
#include "runtime/tasks/Driver.h"

namespace memcuda::tasks {

/// Only its own thread uses it.
class Region {
public:
  /// `frame` is where the frames of the statement's callees begin.
  Region(const abi::Site &site, Address frame, Flow flow);

  void collect(const abi::Clauses &clauses, KernelCall call, SiteRecord &site);
  void awaitConflicts(const Accesses &accesses);
  /// Waits for the tasks that touch `bytes`, and gives those back to the host.
  void release(const ByteSet &bytes);
  void releaseAll();
  /// Throws the failures so far, if `bytes` are among what they have spoilt.
  void reportFailuresIn(const ByteSet &bytes);
  /// Waits for all tasks, since the program is about to use CUDA itself.
  void yieldToProgram();
  /// Waits for all tasks, gives their data back, and throws their failures.
  void finish(bool isOutermost);

  // These are for a pipeline, which places its tasks itself.

  /// The result has a `refusal` if the launch is wrong.
  std::unique_ptr<Task> prepare(const abi::Clauses &clauses, KernelCall call, SiteRecord &site);
  /// For a prepared task that `runsAtOnce`, and that no unfinished one conflicts with.
  void runAlone(const abi::Clauses &clauses, const Task &task);
  TaskId submit(std::unique_ptr<Task> task);
  bool hasEnded(TaskId task) const { return dispatcher.graph.hasEnded(task); }
  void await(TaskId task) { driver.await(task); }
  bool isHalted() const { return dispatcher.halt.isRaised(); }
  /// Waits for the tasks before the halt, and throws its cause as a ProgramException.
  void throwHalt();
  /// Works on the tasks until `isWanted` or until none is left. Throws their failures.
  void workUntil(const std::function<bool()> &isWanted);
  /// These bytes are not brought home, except for a task that needs them.
  void setTransient(ByteSet bytes);
  abi::StayState &stay() { return dispatcher.holdings.stay; }
  /// Null if there is none, or no launch has needed it yet.
  Station *gpu() const { return station.get(); }

  Flow flow() const { return dispatcher.flow; }
  /// What the check knows it by.
  const abi::RangeList identity;
  /// How many statements inside it are open.
  unsigned depth = 0;
  /// How often it has had to wait for all its tasks, because of the program's other work.
  uint64_t interruptions = 0;
  /// That of the pipeline in whose stage it stands.
  Region *const outer = residency::thisThread.tasks;

private:
  void enterStream(ProgramStream stream);
  bool touchesCallees(const abi::Clauses &clauses, const Description &what) const;
  void runAtOnce(const abi::Clauses &clauses, const Task &task);
  /// The dispatcher is this thread's, and no task uses these bytes.
  void giveBack(const ByteSet &bytes);
  /// A Stay around the statement takes what it may.
  void giveAllBack();
  void throwFailures();

  const ByteRange calleeFrames;
  abi::StayState *const outerStay;
  Dispatcher dispatcher;
  Driver driver{dispatcher};
  bool hasWaitedForFailure = false;

  // These hold until the program's next CUDA call.

  std::shared_ptr<Station> station;
  /// Their earlier work is complete.
  std::vector<ProgramStream> streams;
  bool hasPinnedData = false;
  /// Only a pipeline has one: its launches' data stays allocated until the loop ends.
  Era era = noEra;
};

} // namespace memcuda::tasks
