#include "runtime/scheduling/Graph.h"

#include <algorithm>
#include <bit>
#include <cassert>
#include <numeric>
#include <utility>

namespace memcuda::scheduling {
namespace {

uint32_t countMemories(const Problem &problem) {
  MemoryIndex last = 0;
  for (const Processor &processor : problem.machine.processors)
    last = std::max(last, processor.memory);
  for (const Link &link : problem.machine.links)
    last = std::max({last, link.from, link.to});
  assert(last < 64 && "Datum::heldBy has a bit for each memory");
  return last + 1;
}

} // namespace

IndexLists::IndexLists(size_t lists, size_t expectedItems) {
  starts.reserve(lists + 1);
  starts.push_back(0);
  items.reserve(expectedItems);
}

IndexLists IndexLists::inverse(size_t itemCount) const {
  IndexLists result;
  result.starts.assign(itemCount + 1, 0);
  for (const uint32_t item : items)
    ++result.starts[item];
  std::partial_sum(result.starts.begin(), result.starts.end(), result.starts.begin());
  result.items.resize(items.size());
  for (size_t list = starts.size() - 1; list-- > 0;)
    for (const uint32_t item : (*this)[list])
      result.items[--result.starts[item]] = list;
  return result;
}

Graph::Graph(const Problem &problem)
    : problem(problem), taskCount(problem.tasks.size()), datumCount(problem.data.size()),
      processorCount(problem.machine.processors.size()), memoryCount(countMemories(problem)) {
  listTasks();
  listOutputs();
  findRoutes();
}

void Graph::listTasks() {
  predecessors = IndexLists(taskCount, 2 * taskCount);
  inputs = IndexLists(taskCount, 2 * taskCount);
  costs.reserve(static_cast<size_t>(taskCount) * processorCount);
  std::vector<TaskIndex> lastSuccessor(taskCount, taskCount);
  std::vector<TaskIndex> lastReader(datumCount, taskCount);

  for (TaskIndex index = 0; index < taskCount; ++index) {
    const Task &task = problem.tasks[index];
    const auto follow = [&](TaskIndex earlier) {
      assert(earlier < index);
      if (std::exchange(lastSuccessor[earlier], index) != index)
        predecessors.add(earlier);
    };
    for (const TaskIndex earlier : task.after)
      follow(earlier);
    for (const DatumIndex datum : task.inputs) {
      if (std::exchange(lastReader[datum], index) != index)
        inputs.add(datum);
      if (const auto producer = problem.data[datum].producer)
        follow(*producer);
    }
    predecessors.endList();
    inputs.endList();

    assert(task.costs.size() == processorCount);
    for (ProcessorIndex processor = 0; processor < processorCount; ++processor) {
      const Cost &cost = task.costs[processor];
      costs.push_back({cost.seconds, std::clamp(cost.units, 1U, unitsOf(processor))});
    }
  }
  successors = predecessors.inverse(taskCount);
  readers = inputs.inverse(datumCount);
}

void Graph::listOutputs() {
  IndexLists producers(datumCount, datumCount);
  for (const Datum &datum : problem.data) {
    assert(datum.producer || datum.heldBy != 0);
    assert(datum.destination.value_or(0) < memoryCount);
    if (datum.producer)
      producers.add(*datum.producer);
    producers.endList();
  }
  outputs = producers.inverse(taskCount);
}

void Graph::findRoutes() {
  const std::vector<Link> &links = problem.machine.links;
  routes.resize(memoryCount * memoryCount);
  const auto route = [&](MemoryIndex from, MemoryIndex to) -> Passage & {
    return routes[from * memoryCount + to];
  };

  IndexLists targets(links.size(), links.size());
  passages.reserve(links.size());
  for (const Link &link : links) {
    passages.push_back({link.latency, 1 / link.bytesPerSecond});
    if (route(link.from, link.to).latency == never)
      route(link.from, link.to) = passages.back();
    targets.add(link.to);
    targets.endList();
  }
  linksInto = targets.inverse(memoryCount);

  for (MemoryIndex memory = 0; memory < memoryCount; ++memory)
    route(memory, memory) = {0, 0};
  for (MemoryIndex from = 1; from < memoryCount; ++from)
    for (MemoryIndex to = 1; to < memoryCount; ++to)
      if (route(from, to).latency == never)
        route(from, to) = {route(from, 0).latency + route(0, to).latency,
                           route(from, 0).secondsPerByte + route(0, to).secondsPerByte};
}

double Graph::travelFromStart(DatumIndex datum, MemoryIndex to) const {
  double least = never;
  for (uint64_t holders = problem.data[datum].heldBy; holders != 0; holders &= holders - 1)
    if (const MemoryIndex from = std::countr_zero(holders); from < memoryCount)
      least = std::min(least, travel(datum, from, to));
  return least;
}

double Graph::travelOfResults(TaskIndex task, MemoryIndex from) const {
  double seconds = 0;
  for (const DatumIndex datum : outputs[task])
    if (const auto destination = problem.data[datum].destination)
      seconds += travel(datum, from, *destination);
  return seconds;
}

double Graph::leastTravel(DatumIndex datum, MemoryIndex to) const {
  double least = never;
  for (const uint32_t link : linksInto[to])
    least = std::min(least, secondsOnLink(datum, link));
  return least;
}

void orderByRank(const std::vector<double> &ranks, std::vector<TaskIndex> &order) {
  order.resize(ranks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](TaskIndex a, TaskIndex b) {
    return ranks[a] != ranks[b] ? ranks[a] > ranks[b] : a < b;
  });
}

} // namespace memcuda::scheduling
