// Carries out a region's tasks in place, on the workers.
#pragma once

#include "runtime/memory/RangeLock.h"
#include "runtime/residency/Residency.h"
#include "runtime/split/CpuTeam.h"
#include "runtime/tasks/Task.h"

namespace memcuda::tasks {

class CpuSide {
public:
  /// A task that is over sooner than a worker could be told of it runs on the dispatching thread.
  static bool runsInline(const Task &task);

  /// Whether some core would otherwise have nothing to do.
  bool hasRoom();
  /// All that the task follows is over. Returns false if another thread's launch is in its way. It
  /// may end at once, and throws if it fails at once.
  bool start(Task &task, const Ending &ending);

  /// Returns whether any task has ended.
  bool poll(const Ending &ending);
  /// Runs some blocks on this thread. Returns false if it is not needed.
  bool help(bool onlyBriefly);
  bool isIdle() const { return runs.empty(); }

private:
  struct Run {
    explicit Run(Task &task);

    Task &task;
    RangeLock exclusive;
    std::optional<residency::HostWork> work;
    std::optional<CpuTeam> team;
  };

  static void runInline(Run &run);
  static void finish(Run &run);

  std::list<Run> runs;
};

} // namespace memcuda::tasks
