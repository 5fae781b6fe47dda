#include "runtime/tasks/Sketch.h"

namespace memcuda::tasks {

std::optional<scheduling::TaskIndex> Sketch::indexOf(TaskId id) const {
  auto found = std::ranges::lower_bound(ids, id);
  if (found == ids.end() || *found != id)
    return std::nullopt;
  return found - ids.begin();
}

/// Inputs that overlap without being equal count as different data.
scheduling::DatumIndex Sketch::datumFor(const Node::Input &input) {
  const Dependencies::Version &version = input.version;
  auto [entry, isNew] = data.try_emplace(
      {version.writer, version.hull.begin, version.hull.end, version.bytes}, problem.data.size());
  if (!isNew)
    return entry->second;
  scheduling::Datum &datum =
      problem.data.emplace_back(scheduling::Datum{version.bytes / input.discount});
  datum.producer = indexOf(version.writer);
  datum.heldBy = input.heldBy;
  return entry->second;
}

void Sketch::add(const Node &node, double earliestStart) {
  size_t processors = problem.machine.processors.size();
  scheduling::Task task = {.costs = {node.costs.begin(), node.costs.begin() + processors},
                           .earliestStart = earliestStart};
  for (TaskId earlier : node.after)
    if (std::optional<scheduling::TaskIndex> index = indexOf(earlier))
      task.after.push_back(*index);
  // With one memory, nothing moves.
  if (processors > 1) {
    for (const Node::Input &input : node.inputs)
      if (scheduling::DatumIndex datum = datumFor(input);
          std::ranges::count(task.inputs, datum) == 0)
        task.inputs.push_back(datum);
    if (node.resultBytes > 0)
      problem.data.push_back(
          {.bytes = node.resultBytes, .producer = problem.tasks.size(), .destination = Cpu});
  }
  problem.tasks.push_back(std::move(task));
  ids.push_back(node.id);
}

} // namespace memcuda::tasks
