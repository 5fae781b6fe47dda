// Earliest finish with a look ahead. A task alone rarely pays for the upload that its successors
// and the other readers of its inputs also gain from, so both enter the choice.
#include "runtime/scheduling/Algorithms.h"
#include "runtime/scheduling/Draft.h"

namespace memcuda::scheduling {
namespace {

/// For each task and processor, the time from the task's finish there to the end of all that
/// follows from it, if each later task took its best processor and never waited for units or links.
class Outlook {
public:
  explicit Outlook(const Graph &graph);

  double after(TaskIndex task, ProcessorIndex processor) const {
    return remaining[task * graph.processorCount + processor];
  }

  /// For each task, the least time from its start to the end.
  const std::vector<double> &ranks() const { return taskRanks; }

private:
  double shareOfFirstInputs(TaskIndex task, MemoryIndex memory) const;
  void passBack(TaskIndex earlier, std::optional<DatumIndex> datum);

  const Graph &graph;
  std::vector<double> remaining;
  std::vector<double> taskRanks;
  /// For the task at hand, the time from its start to the end, at its best in each memory.
  std::vector<double> fromMemory;
};

Outlook::Outlook(const Graph &graph)
    : graph(graph), remaining(static_cast<size_t>(graph.taskCount) * graph.processorCount),
      taskRanks(graph.taskCount), fromMemory(graph.memoryCount) {
  for (TaskIndex task = graph.taskCount; task-- > 0;) {
    std::ranges::fill(fromMemory, never);
    taskRanks[task] = never;
    for (ProcessorIndex processor = 0; processor < graph.processorCount; ++processor) {
      const MemoryIndex memory = graph.memoryOf(processor);
      const double path = graph.cost(task, processor).seconds +
                          std::max(after(task, processor), graph.travelOfResults(task, memory));
      taskRanks[task] = std::min(taskRanks[task], path);
      fromMemory[memory] = std::min(fromMemory[memory], path + shareOfFirstInputs(task, memory));
    }
    for (const TaskIndex earlier : graph.predecessors[task])
      passBack(earlier, std::nullopt);
    for (const DatumIndex datum : graph.inputs[task])
      if (const auto producer = graph.problem.data[datum].producer)
        passBack(*producer, datum);
  }
}

double Outlook::shareOfFirstInputs(TaskIndex task, MemoryIndex memory) const {
  double seconds = 0;
  for (const DatumIndex datum : graph.inputs[task])
    if (!graph.problem.data[datum].producer && !graph.isHeldFromStart(datum, memory))
      seconds += graph.travelFromStart(datum, memory) / graph.readers[datum].size();
  return seconds;
}

void Outlook::passBack(TaskIndex earlier, std::optional<DatumIndex> datum) {
  for (ProcessorIndex processor = 0; processor < graph.processorCount; ++processor) {
    double best = never;
    for (MemoryIndex memory = 0; memory < graph.memoryCount; ++memory) {
      const double travel = datum ? graph.travel(*datum, graph.memoryOf(processor), memory) : 0;
      best = std::min(best, travel + fromMemory[memory]);
    }
    double &known = remaining[earlier * graph.processorCount + processor];
    known = std::max(known, best);
  }
}

double leastLoad(const Graph &graph, TaskIndex task) {
  double least = never;
  for (ProcessorIndex processor = 0; processor < graph.processorCount; ++processor)
    least = std::min(least, graph.load(task, processor));
  return least;
}

/// `parts` is how much of each datum's transfer is charged to its next reader. `crowding` goes from
/// 0 to 1 as the work that is left outweighs the task's path: what the task takes of a processor
/// and of the links then delays the others.
ProcessorIndex mostPromising(const Draft &draft, const Outlook &outlook,
                             const std::vector<double> &parts, double crowding, TaskIndex task) {
  const Graph &graph = draft.graph;
  const double released = draft.released(task);
  std::pair best{never, never};
  ProcessorIndex chosen = 0;
  for (ProcessorIndex processor = 0; processor < graph.processorCount; ++processor) {
    if (!graph.canRun(task, processor))
      continue;
    const MemoryIndex memory = graph.memoryOf(processor);
    const Traffic::Guess inputs = draft.traffic().guessInputs(task, memory, parts);
    const double finish = draft.finishFrom(task, processor, std::max(released, inputs.arrival));
    const double taken = graph.load(task, processor) +
                         (inputs.secondsOnLinks + graph.travelOfResults(task, memory)) / 2;
    const double end = std::max(finish + outlook.after(task, processor),
                                draft.traffic().guessResults(task, memory, finish)) +
                       crowding * taken;
    if (std::pair(end, finish) < best) {
      best = {end, finish};
      chosen = processor;
    }
  }
  return chosen;
}

} // namespace

void draftByEarliestFinish(Draft &draft) {
  const Graph &graph = draft.graph;
  const Outlook outlook(graph);
  std::vector<TaskIndex> order;
  orderByRank(outlook.ranks(), order);

  std::vector<uint32_t> readersLeft(graph.datumCount);
  for (DatumIndex datum = 0; datum < graph.datumCount; ++datum)
    readersLeft[datum] = graph.readers[datum].size();
  std::vector<double> parts(graph.datumCount);

  double workLeft = 0;
  for (const TaskIndex task : order)
    workLeft += leastLoad(graph, task);

  draft.begin();
  for (const TaskIndex task : order) {
    for (const DatumIndex datum : graph.inputs[task])
      parts[datum] = 1.0 / readersLeft[datum]--;
    const double path = outlook.ranks()[task];
    const double crowding = workLeft > path ? 1 - path / workLeft : 0;
    draft.place(task, mostPromising(draft, outlook, parts, crowding, task));
    workLeft -= leastLoad(graph, task);
  }
  draft.finish();
}

Schedule scheduleByEarliestFinish(const Problem &problem) {
  const Graph graph(problem);
  Draft draft(graph);
  draftByEarliestFinish(draft);
  Schedule schedule;
  draft.copyTo(schedule);
  return schedule;
}

} // namespace memcuda::scheduling
