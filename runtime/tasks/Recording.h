// MEMCUDA_PLAN: a region's graph and what became of it, for memcuda-plan.
#pragma once

#include "runtime/tasks/Task.h"

namespace memcuda::tasks {

/// At exit, the file gets the `text` of the last of those with the greatest `weight`.
void keepPlanFile(size_t weight, std::function<std::string()> text);

/// It does nothing without the variable.
class Recording {
public:
  /// The task has just ended. `station` is null if there is no GPU.
  void add(const Task &task, const Station *station);
  /// The region is over.
  void keep();

private:
  std::string text();

  std::vector<Node> nodes;
  scheduling::Machine machine;
};

} // namespace memcuda::tasks
