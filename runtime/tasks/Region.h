// A thread's outermost `tasks` statement, which those inside it share.
#pragma once

#include "runtime/residency/RangeList.h"
#include "runtime/tasks/Driver.h"

namespace memcuda::tasks {

/// Only its own thread uses it.
class Region {
public:
  /// `frame` is where the frames of the statement's callees begin.
  Region(const abi::Site &site, Address frame);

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

  /// What the check knows it by.
  const abi::RangeList identity;
  /// How many statements inside it are open.
  unsigned depth = 0;

private:
  void enterStream(ProgramStream stream);
  bool touchesCallees(const abi::Clauses &clauses, const Description &what) const;
  void runAtOnce(const abi::Clauses &clauses, const KernelCall &call, SiteRecord &site,
                 const Description &what);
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
};

} // namespace memcuda::tasks
