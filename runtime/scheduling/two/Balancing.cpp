#include "runtime/scheduling/two/Balancing.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace memcuda::scheduling {
namespace {

/// Under its first task, each set of tasks that are connected by data. The other lists are empty.
IndexLists findGroups(const Graph &graph) {
  std::vector<TaskIndex> leaders(graph.taskCount);
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leaderOf = [&](TaskIndex task) {
    while (leaders[task] != task)
      task = leaders[task] = leaders[leaders[task]];
    return task;
  };
  for (TaskIndex task = 0; task < graph.taskCount; ++task) {
    for (const DatumIndex datum : graph.inputs[task]) {
      if (const auto producer = graph.problem.data[datum].producer) {
        const TaskIndex one = leaderOf(task);
        const TaskIndex other = leaderOf(*producer);
        leaders[std::max(one, other)] = std::min(one, other);
      }
    }
  }
  IndexLists leaderLists(graph.taskCount, graph.taskCount);
  for (TaskIndex task = 0; task < graph.taskCount; ++task) {
    leaderLists.add(leaderOf(task));
    leaderLists.endList();
  }
  return leaderLists.inverse(graph.taskCount);
}

struct Candidate {
  TaskIndex leader;
  /// What its move takes off the busiest resources, for each second of work that it adds.
  double benefit;
  /// Its longest path after the move.
  double path;
};

std::vector<Candidate> rankGroups(const Graph &graph, const IndexLists &groups, const Sides &sides,
                                  ProcessorIndex from) {
  const ProcessorIndex to = 1 - from;
  // A resource that is far from the busiest is hardly worth relieving.
  const auto priceOf = [&](double load) { return std::pow(load / sides.heaviestLoad(), 4); };
  const double workPrice = priceOf(sides.work(from));
  const double inputPrice = priceOf(sides.traffic(from));
  const double outputPrice = priceOf(sides.traffic(to));

  std::vector<Candidate> candidates;
  candidates.reserve(graph.taskCount);
  std::vector<double> finishes(graph.taskCount);
  for (TaskIndex leader = 0; leader < graph.taskCount; ++leader) {
    double relief = 0;
    double added = 0;
    double path = 0;
    for (const TaskIndex task : groups[leader]) {
      if (sides[task] != from || !sides.canMove(task))
        continue;
      added += graph.load(task, to);
      relief += workPrice * graph.load(task, from);
      for (const DatumIndex datum : graph.inputs[task])
        relief += inputPrice * sides.shareOfTransfer(datum, from);
      for (const DatumIndex datum : graph.outputs[task])
        relief += outputPrice * sides.transfer(datum, to);

      double start = graph.problem.tasks[task].earliestStart;
      for (const TaskIndex earlier : graph.predecessors[task])
        start = std::max(start, finishes[earlier]);
      finishes[task] = start + graph.cost(task, to).seconds;
      path = std::max(path, finishes[task]);
    }
    if (relief > 0 && path < sides.heaviestLoad())
      candidates.push_back({leader, relief / added, path});
  }
  std::ranges::sort(candidates, [](const Candidate &a, const Candidate &b) {
    return a.benefit != b.benefit ? a.benefit > b.benefit : a.leader < b.leader;
  });
  return candidates;
}

} // namespace

bool balance(const Graph &graph, Sides &sides, ProcessorIndex from) {
  const IndexLists groups = findGroups(graph);
  std::vector<TaskIndex> moved;
  bool hasMoved = false;
  for (const Candidate &candidate : rankGroups(graph, groups, sides, from)) {
    const double before = sides.heaviestLoad();
    if (candidate.path >= before)
      continue;
    moved.clear();
    for (const TaskIndex task : groups[candidate.leader]) {
      if (sides[task] == from && sides.canMove(task)) {
        sides.move(task);
        moved.push_back(task);
      }
    }
    if (sides.heaviestLoad() < before)
      hasMoved = true;
    else
      for (const TaskIndex task : moved)
        sides.move(task);
  }
  return hasMoved;
}

} // namespace memcuda::scheduling
