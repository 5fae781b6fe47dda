#include "runtime/scheduling/two/Trials.h"

namespace memcuda::scheduling {

Trials::Trials(Draft &draft)
    : graph(draft.graph), draft(draft), tails(graph.taskCount), downloads(graph.taskCount),
      waitsFor(graph.taskCount) {
  ready.reserve(graph.taskCount);
}

void Trials::keepIfBest() {
  if (draft.makespan() < best.makespan)
    draft.copyTo(best);
}

double Trials::measureTails(const Sides &sides) {
  std::ranges::fill(tails, 0);
  std::ranges::fill(downloads, 0);
  double longest = 0;
  for (TaskIndex task = graph.taskCount; task-- > 0;) {
    const ProcessorIndex side = sides[task];
    const double results = graph.travelOfResults(task, graph.memoryOf(side));
    tails[task] = std::max(tails[task], results);
    downloads[task] = std::max(downloads[task], results);

    const double path = graph.cost(task, side).seconds + tails[task];
    for (const TaskIndex earlier : graph.predecessors[task]) {
      tails[earlier] = std::max(tails[earlier], path);
      downloads[earlier] = std::max(downloads[earlier], downloads[task]);
    }
    double start = graph.problem.tasks[task].earliestStart;
    for (const DatumIndex datum : graph.inputs[task]) {
      if (const auto producer = graph.problem.data[datum].producer)
        tails[*producer] = std::max(tails[*producer], sides.transfer(datum, side) + path);
      else
        start = std::max(start, sides.transfer(datum, side));
    }
    longest = std::max(longest, start + path);
  }
  return longest;
}

bool Trials::Urgency::operator<(const Urgency &other) const {
  if (group != other.group)
    return group < other.group;
  return value != other.value ? value < other.value : task > other.task;
}

Trials::Urgency Trials::urgency(const Sides &sides, Ordering ordering, TaskIndex task) const {
  const ProcessorIndex side = sides[task];
  const double path = graph.cost(task, side).seconds + tails[task];
  if (ordering == Ordering::LongestTail)
    return {0, task, path};

  if (ordering == Ordering::Widest) {
    const int quarters = 4 * graph.cost(task, side).units / graph.unitsOf(side);
    return {quarters, task, path};
  }

  double upload = 0;
  for (const DatumIndex datum : graph.inputs[task])
    upload += sides.shareOfTransfer(datum, side);
  if (upload == 0)
    return {2, task, path};
  if (ordering == Ordering::CheapestStart)
    return {0, task, path / upload};
  if (upload < downloads[task])
    return {1, task, -upload - graph.cost(task, side).seconds};
  return {0, task, path};
}

void Trials::arrange(const Sides &sides, Ordering ordering, std::vector<TaskIndex> &order) {
  const auto release = [&](TaskIndex task) {
    ready.push_back(urgency(sides, ordering, task));
    std::push_heap(ready.begin(), ready.end());
  };
  for (TaskIndex task = 0; task < graph.taskCount; ++task) {
    waitsFor[task] = graph.predecessors[task].size();
    if (waitsFor[task] == 0)
      release(task);
  }
  order.resize(graph.taskCount);
  for (TaskIndex &task : order) {
    std::pop_heap(ready.begin(), ready.end());
    task = ready.back().task;
    ready.pop_back();
    for (const TaskIndex later : graph.successors[task])
      if (--waitsFor[later] == 0)
        release(later);
  }
}

double Trials::run(const Sides &sides, const std::vector<TaskIndex> &order,
                   std::span<const uint8_t> postponed, double limit) {
  draft.begin(postponed);
  for (const TaskIndex task : order) {
    ++placedTasks;
    if (draft.place(task, sides[task]) + tails[task] > limit)
      return never;
  }
  const double makespan = draft.finish();
  keepIfBest();
  return makespan > limit ? never : makespan;
}

} // namespace memcuda::scheduling
