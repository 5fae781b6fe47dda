// Hands a pipeline's stages to their threads, and a rank's transfers to the network.
#pragma once

#include "runtime/residency/Residency.h"
#include "runtime/tasks/Halt.h"
#include "runtime/tasks/Task.h"

#include <list>

namespace memcuda::tasks {

class StageSide {
public:
  explicit StageSide(Halt &halt) : halt(halt) {}

  /// All that the task follows is over, or is before it on its own thread.
  void start(Task &task);
  /// Returns whether any task has ended.
  bool poll(const Ending &ending);

private:
  struct Run {
    explicit Run(Task &task) : task(task), work(task.what->effects.needed, task.what->written) {}

    Task &task;
    residency::HostWork work;
    bool hasRun = false;
    std::atomic<bool> isOver = false;
  };

  Halt &halt;
  std::list<Run> runs;
};

} // namespace memcuda::tasks
