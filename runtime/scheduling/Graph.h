// A problem in the form that the algorithms walk: flat lists, in both directions.
#pragma once

#include "runtime/scheduling/Problem.h"

#include <cstddef>
#include <span>

namespace memcuda::scheduling {

using Indices = std::span<const uint32_t>;

/// Many short lists in one allocation.
class IndexLists {
public:
  IndexLists() = default;
  IndexLists(size_t lists, size_t expectedItems);

  /// Adds to the list that is being built.
  void add(uint32_t item) { items.push_back(item); }
  void endList() { starts.push_back(items.size()); }

  Indices operator[](size_t list) const {
    return {items.data() + starts[list], items.data() + starts[list + 1]};
  }

  /// For each item below `itemCount`, the lists that have it, in ascending order.
  IndexLists inverse(size_t itemCount) const;

private:
  std::vector<uint32_t> starts;
  std::vector<uint32_t> items;
};

/// No list has an item twice. The problem must outlive the graph.
class Graph {
public:
  explicit Graph(const Problem &problem);

  /// Its units are at least 1, and at most the processor's.
  Cost cost(TaskIndex task, ProcessorIndex processor) const {
    return costs[task * processorCount + processor];
  }
  bool canRun(TaskIndex task, ProcessorIndex processor) const {
    return cost(task, processor).seconds < never;
  }
  unsigned unitsOf(ProcessorIndex processor) const {
    return problem.machine.processors[processor].units;
  }
  MemoryIndex memoryOf(ProcessorIndex processor) const {
    return problem.machine.processors[processor].memory;
  }
  /// The task's time if its work were spread over all the processor's units.
  double load(TaskIndex task, ProcessorIndex processor) const {
    const Cost held = cost(task, processor);
    return held.seconds * held.units / unitsOf(processor);
  }

  bool isHeldFromStart(DatumIndex datum, MemoryIndex memory) const {
    return !problem.data[datum].producer && (problem.data[datum].heldBy >> memory & 1) != 0;
  }
  double secondsOnLink(DatumIndex datum, uint32_t link) const {
    return passages[link].seconds(problem.data[datum].bytes);
  }
  /// On idle links, by the usual route.
  double travel(DatumIndex datum, MemoryIndex from, MemoryIndex to) const {
    return routes[from * memoryCount + to].seconds(problem.data[datum].bytes);
  }
  /// The same for a datum without a producer, from the nearest memory that has it.
  double travelFromStart(DatumIndex datum, MemoryIndex to) const;
  /// The same for all of a task's outputs that have a destination, one after the other.
  double travelOfResults(TaskIndex task, MemoryIndex from) const;
  /// On the fastest link into the memory. No route is faster.
  double leastTravel(DatumIndex datum, MemoryIndex to) const;

  const Problem &problem;
  uint32_t taskCount;
  uint32_t datumCount;
  uint32_t processorCount;
  uint32_t memoryCount;

  /// By task. The producers of its inputs are among its predecessors.
  IndexLists predecessors, successors, inputs, outputs;
  /// By datum.
  IndexLists readers;
  /// By memory.
  IndexLists linksInto;

private:
  struct Passage {
    double latency = never;
    double secondsPerByte = 0;

    double seconds(int64_t bytes) const { return latency + secondsPerByte * bytes; }
  };

  void listTasks();
  void listOutputs();
  void findRoutes();

  std::vector<Cost> costs;
  std::vector<Passage> passages;
  std::vector<Passage> routes;
};

/// Fills `order` with all tasks, by descending rank. Ties keep their order, so it respects
/// precedence if no task has a higher rank than one of its predecessors.
void orderByRank(const std::vector<double> &ranks, std::vector<TaskIndex> &order);

} // namespace memcuda::scheduling
