// Some optimal schedule is active: none of its tasks or shipments could start earlier without
// delaying another. The search lists each active schedule once, in order of start times.
#include "tool/plan/Optimum.h"

#include "tool/plan/PartialSchedule.h"

#include <algorithm>
#include <deque>

namespace memcuda::scheduling {
namespace {

/// A task on its processor, or a datum on a link.
struct Operation {
  double start = 0;
  double finish = 0;
  std::optional<uint32_t> link;
  uint32_t subject = 0;
  /// Otherwise it only takes a datum to a memory on its way.
  bool isRequired = true;

  bool takesTime() const { return finish > start; }

  /// Of those that start together, the ones that take no time come first, in any order.
  bool mayFollow(const Operation &last) const {
    if (start != last.start)
      return start > last.start;
    return !last.takesTime() ||
           (takesTime() && std::pair(link, subject) > std::pair(last.link, last.subject));
  }
};

class Search {
public:
  Search(const Problem &problem, Schedule known, uint64_t nodes)
      : graph(problem), bound(graph), best(std::move(known)), nodesLeft(nodes) {}

  std::optional<Schedule> run() {
    PartialSchedule partial(graph);
    assign(partial);
    return hasGivenUp ? std::nullopt : std::optional(best);
  }

private:
  /// What one depth of the search needs. Later visits use its allocations again.
  struct Level {
    PartialSchedule partial;
    std::vector<Operation> operations;
  };

  bool isPromising(const PartialSchedule &partial);
  bool hasIdleTwin(const PartialSchedule &partial, ProcessorIndex processor) const;
  void assign(PartialSchedule &partial);
  void listTasks(const PartialSchedule &partial, std::vector<Operation> &operations) const;
  void listShipments(const PartialSchedule &partial, std::vector<Operation> &operations) const;
  void perform(const Operation &operation, PartialSchedule &partial) const;
  void sequence(const PartialSchedule &partial, const Operation &last, size_t depth);
  void keep(const PartialSchedule &complete);

  const Graph graph;
  CompletionBound bound;
  Schedule best;
  uint64_t nodesLeft;
  bool hasGivenUp = false;
  std::deque<Level> levels;
};

bool Search::isPromising(const PartialSchedule &partial) {
  constexpr double rounding = 1 - 1e-10;
  hasGivenUp = hasGivenUp || nodesLeft-- == 0;
  return !hasGivenUp && bound.of(partial) < best.makespan * rounding;
}

/// Whether an earlier processor is just like this one and has no task, so that it can stand in.
bool Search::hasIdleTwin(const PartialSchedule &partial, ProcessorIndex processor) const {
  for (ProcessorIndex twin = 0; twin < processor; ++twin) {
    bool standsIn = graph.memoryOf(twin) == graph.memoryOf(processor) &&
                    partial.unitsFree[twin] == partial.unitsFree[processor];
    for (TaskIndex task = 0; standsIn && task < graph.taskCount; ++task)
      standsIn = graph.cost(task, twin).seconds == graph.cost(task, processor).seconds &&
                 graph.cost(task, twin).units == graph.cost(task, processor).units &&
                 (task >= partial.assigned || partial.placements[task].processor != twin);
    if (standsIn)
      return true;
  }
  return false;
}

void Search::assign(PartialSchedule &partial) {
  if (!isPromising(partial))
    return;
  const TaskIndex task = partial.assigned;
  if (task == graph.taskCount) {
    sequence(partial, {}, 0);
    return;
  }
  for (ProcessorIndex processor = 0; processor < graph.processorCount; ++processor) {
    if (!graph.canRun(task, processor) || hasIdleTwin(partial, processor))
      continue;
    partial.placements[task].processor = processor;
    ++partial.assigned;
    assign(partial);
    --partial.assigned;
  }
}

void Search::listTasks(const PartialSchedule &partial, std::vector<Operation> &operations) const {
  for (TaskIndex task = 0; task < graph.taskCount; ++task) {
    if (partial.hasStarted(task))
      continue;
    const ProcessorIndex processor = partial.placements[task].processor;
    const Cost cost = graph.cost(task, processor);
    double start = std::max(0.0, graph.problem.tasks[task].earliestStart);
    for (const TaskIndex earlier : graph.predecessors[task])
      start = std::max(start, partial.placements[earlier].finish);
    for (const DatumIndex datum : graph.inputs[task])
      start = std::max(start, partial.arrival(datum, graph.memoryOf(processor)));
    if (cost.seconds > 0)
      start = std::max(start, partial.unitsFree[processor][cost.units - 1]);
    if (start < never)
      operations.push_back({start, start + cost.seconds, std::nullopt, task});
  }
}

void Search::listShipments(const PartialSchedule &partial,
                           std::vector<Operation> &operations) const {
  const std::vector<Link> &links = graph.problem.machine.links;
  for (DatumIndex datum = 0; datum < graph.datumCount; ++datum) {
    uint64_t awaitedIn = 0;
    const auto await = [&](MemoryIndex memory) {
      awaitedIn |= uint64_t{partial.arrival(datum, memory) == never} << memory;
    };
    for (const TaskIndex reader : graph.readers[datum])
      await(graph.memoryOf(partial.placements[reader].processor));
    if (const auto destination = graph.problem.data[datum].destination)
      await(*destination);

    for (uint32_t link = 0; awaitedIn != 0 && link < links.size(); ++link) {
      const double there = partial.arrival(datum, links[link].from);
      if (there == never || partial.arrival(datum, links[link].to) < never)
        continue;
      const double seconds = graph.secondsOnLink(datum, link);
      const double start = seconds > 0 ? std::max(there, partial.linksFree[link]) : there;
      operations.push_back(
          {start, start + seconds, link, datum, (awaitedIn >> links[link].to & 1) != 0});
    }
  }
}

void Search::perform(const Operation &operation, PartialSchedule &partial) const {
  const auto [start, finish, link, subject, isRequired] = operation;
  partial.now = start;
  if (link) {
    partial.shipments.push_back({subject, *link, start, finish});
    partial.arrival(subject, graph.problem.machine.links[*link].to) = finish;
    if (operation.takesTime())
      partial.linksFree[*link] = finish;
    return;
  }

  const ProcessorIndex processor = partial.placements[subject].processor;
  partial.placements[subject] = {processor, start, finish};
  for (const DatumIndex datum : graph.outputs[subject])
    partial.arrival(datum, graph.memoryOf(processor)) = finish;
  if (operation.takesTime()) {
    std::vector<double> &units = partial.unitsFree[processor];
    const auto lastFree = std::ranges::upper_bound(units, start);
    std::fill(lastFree - graph.cost(subject, processor).units, lastFree, finish);
    std::ranges::sort(units);
  }
}

void Search::sequence(const PartialSchedule &partial, const Operation &last, size_t depth) {
  if (depth == levels.size())
    levels.push_back({partial, {}});
  auto &[next, operations] = levels[depth];
  operations.clear();
  listTasks(partial, operations);
  listShipments(partial, operations);
  if (operations.empty()) {
    keep(partial);
    return;
  }

  std::ranges::sort(operations, {}, &Operation::start);
  double firstFinish = never;
  double firstStart = never;
  for (const Operation &operation : operations) {
    if (operation.isRequired) {
      firstFinish = std::min(firstFinish, operation.finish);
      firstStart = std::min(firstStart, operation.start);
    }
  }
  for (const Operation &operation : operations) {
    // Another operation would fit in the time before this one.
    if (operation.start >= firstFinish && operation.start > firstStart)
      break;
    if (!operation.mayFollow(last))
      continue;
    next = partial;
    perform(operation, next);
    if (isPromising(next))
      sequence(next, operation, depth + 1);
  }
}

void Search::keep(const PartialSchedule &complete) {
  best = {complete.placements, complete.shipments, 0};
  for (const Placement &placement : complete.placements)
    best.makespan = std::max(best.makespan, placement.finish);
  for (DatumIndex datum = 0; datum < graph.datumCount; ++datum)
    if (const auto destination = graph.problem.data[datum].destination)
      best.makespan = std::max(best.makespan, complete.arrival(datum, *destination));
}

} // namespace

std::optional<Schedule> findOptimum(const Problem &problem, Schedule known, uint64_t nodes) {
  return Search(problem, std::move(known), nodes).run();
}

} // namespace memcuda::scheduling
