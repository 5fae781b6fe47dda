// Puts tasks in the scheduler's terms. It is pure.
#pragma once

#include "runtime/scheduling/Problem.h"
#include "runtime/tasks/Task.h"

#include <map>

namespace memcuda::tasks {

/// Tasks are added in the order of their numbers.
class Sketch {
public:
  explicit Sketch(scheduling::Machine machine) : problem{std::move(machine)} {}

  /// What it follows, of the tasks that were not added, is over at `earliestStart`.
  void add(const Node &node, double earliestStart = 0);

  scheduling::Problem problem;

private:
  scheduling::DatumIndex datumFor(const Node::Input &input);
  std::optional<scheduling::TaskIndex> indexOf(TaskId id) const;

  std::vector<TaskId> ids;
  std::map<std::tuple<TaskId, Address, Address, int64_t>, scheduling::DatumIndex> data;
};

} // namespace memcuda::tasks
