// The data that stays on the GPU between a region's tasks, though no directive keeps it.
//
// The host leaves a task's data alone, but a footprint may be larger than that data. So a copy of
// loose bytes serves only the tasks that had been collected when it was made. In a pipeline
// the host announces all that it writes for a launch, so there no copy expires.
#pragma once

#include "runtime/residency/ThisThread.h"
#include "runtime/tasks/Task.h"

namespace memcuda::tasks {

class Holdings {
public:
  Holdings(const abi::Site &site, Flow flow) : stay{site}, flow(flow) {}

  /// Takes a new task's data from the Stay around the region. Any thread may call it.
  void takeOver(abi::StayState &outer, const Description &what);
  /// Leaves to that Stay what it may keep.
  void handOver(abi::StayState &outer);

  /// Makes sure that the task's data may stay, and that no copy of `needed` is too old for it.
  void claim(residency::Residence &residence, const Task &task, const ByteSet &needed);
  void dropOutdated(residency::Residence &residence, const Task &task, const ByteSet &needed);
  /// `uncollected` is the first task that may have been collected after they left the host.
  void noteUpload(const residency::Residence &residence, const ByteSet &loose, TaskId uncollected);
  void noteKernel(const Description &what);

  ByteSet among(const residency::Residence &residence, const ByteSet &bytes) const;
  /// They go home, and are the host's again. No task may be using them.
  void release(const ByteSet &bytes);
  /// Their contents no longer matter. No task may be using them.
  void discard(const ByteSet &bytes);

  /// What the ledger knows it by.
  abi::StayState stay;

private:
  void trust(const ByteSet &bytes);

  const Flow flow;
  /// For loose bytes on the GPU: the first task that they are too old for.
  RangeMap<TaskId> expiry;
};

} // namespace memcuda::tasks
