#include "tool/plan/PartialSchedule.h"

#include <algorithm>

namespace memcuda::scheduling {

PartialSchedule::PartialSchedule(const Graph &graph)
    : memoryCount(graph.memoryCount), placements(graph.taskCount, {0, never, never}) {
  for (DatumIndex datum = 0; datum < graph.datumCount; ++datum)
    for (MemoryIndex memory = 0; memory < memoryCount; ++memory)
      arrivals.push_back(graph.isHeldFromStart(datum, memory) ? 0 : never);
  for (const Processor &processor : graph.problem.machine.processors) {
    std::vector<double> &times = unitsFree.emplace_back(processor.busyUntil);
    times.resize(processor.units);
    std::ranges::sort(times);
  }
  for (const Link &link : graph.problem.machine.links)
    linksFree.push_back(link.busyUntil);
}

CompletionBound::CompletionBound(const Graph &graph)
    : graph(graph), heads(graph.taskCount), tails(graph.taskCount),
      jobs(graph.processorCount + graph.memoryCount) {}

double CompletionBound::seconds(TaskIndex task) const {
  if (task < partial->assigned)
    return graph.cost(task, partial->placements[task].processor).seconds;
  return std::ranges::min(graph.problem.tasks[task].costs, {}, &Cost::seconds).seconds;
}

/// The least time that the datum still has to spend on its way there.
double CompletionBound::transfer(DatumIndex datum, MemoryIndex memory) const {
  const auto producer = graph.problem.data[datum].producer;
  const bool mayBeProducedThere =
      producer && (*producer >= partial->assigned ||
                   graph.memoryOf(partial->placements[*producer].processor) == memory);
  if (mayBeProducedThere || partial->arrival(datum, memory) < never)
    return 0;
  return graph.leastTravel(datum, memory);
}

double CompletionBound::departure(DatumIndex datum, MemoryIndex to) const {
  const auto producer = graph.problem.data[datum].producer;
  const double exists = producer ? heads[*producer] + seconds(*producer) : 0;
  if (transfer(datum, to) == 0)
    return exists;
  double linkFree = never;
  for (const uint32_t link : graph.linksInto[to])
    linkFree = std::min(linkFree, partial->linksFree[link]);
  return std::max({exists, linkFree, partial->now});
}

double CompletionBound::arrival(DatumIndex datum, MemoryIndex memory) const {
  const double known = partial->arrival(datum, memory);
  return known < never ? known : departure(datum, memory) + transfer(datum, memory);
}

void CompletionBound::findHeads() {
  for (TaskIndex task = 0; task < graph.taskCount; ++task) {
    if (partial->hasStarted(task)) {
      heads[task] = partial->placements[task].start;
      continue;
    }
    double head = std::max(partial->now, graph.problem.tasks[task].earliestStart);
    for (const TaskIndex earlier : graph.predecessors[task])
      head = std::max(head, heads[earlier] + seconds(earlier));
    if (task < partial->assigned) {
      const ProcessorIndex processor = partial->placements[task].processor;
      for (const DatumIndex datum : graph.inputs[task])
        head = std::max(head, arrival(datum, graph.memoryOf(processor)));
      if (const Cost cost = graph.cost(task, processor); cost.seconds > 0)
        head = std::max(head, partial->unitsFree[processor][cost.units - 1]);
    }
    heads[task] = head;
  }
}

void CompletionBound::findTails() {
  std::ranges::fill(tails, 0);
  for (TaskIndex task = graph.taskCount; task-- > 0;) {
    for (const DatumIndex datum : graph.outputs[task])
      if (const auto destination = graph.problem.data[datum].destination)
        tails[task] = std::max(tails[task], transfer(datum, *destination));
    const double path = seconds(task) + tails[task];
    for (const TaskIndex earlier : graph.predecessors[task])
      tails[earlier] = std::max(tails[earlier], path);
    if (task >= partial->assigned)
      continue;
    const MemoryIndex memory = graph.memoryOf(partial->placements[task].processor);
    for (const DatumIndex datum : graph.inputs[task])
      if (const auto producer = graph.problem.data[datum].producer)
        tails[*producer] = std::max(tails[*producer], transfer(datum, memory) + path);
  }
}

void CompletionBound::listShipments(DatumIndex datum) {
  for (MemoryIndex memory = 0; memory < graph.memoryCount; ++memory) {
    double tail = graph.problem.data[datum].destination == memory ? 0 : -never;
    for (const TaskIndex reader : graph.readers[datum])
      if (reader < partial->assigned &&
          graph.memoryOf(partial->placements[reader].processor) == memory)
        tail = std::max(tail, seconds(reader) + tails[reader]);
    if (tail < 0)
      continue;
    if (const double work = transfer(datum, memory); work > 0)
      jobs[graph.processorCount + memory].push_back(
          {departure(datum, memory), work / graph.linksInto[memory].size(), tail});
  }
}

double CompletionBound::boundOfJobs(std::vector<Job> &jobs) {
  std::ranges::sort(jobs, std::greater(), &Job::tail);
  double bound = 0;
  for (const Job &first : jobs) {
    double end = first.head;
    for (const Job &job : jobs) {
      if (job.head >= first.head) {
        end += job.work;
        bound = std::max(bound, end + job.tail);
      }
    }
  }
  return bound;
}

double CompletionBound::of(const PartialSchedule &partial) {
  this->partial = &partial;
  findHeads();
  findTails();
  for (std::vector<Job> &list : jobs)
    list.clear();

  double bound = 0;
  for (TaskIndex task = 0; task < graph.taskCount; ++task) {
    bound = std::max(bound, heads[task] + seconds(task) + tails[task]);
    const ProcessorIndex processor = partial.placements[task].processor;
    if (task < partial.assigned && !partial.hasStarted(task))
      jobs[processor].push_back({heads[task], graph.load(task, processor), tails[task]});
  }
  for (DatumIndex datum = 0; datum < graph.datumCount; ++datum) {
    if (const auto destination = graph.problem.data[datum].destination)
      bound = std::max(bound, arrival(datum, *destination));
    listShipments(datum);
  }
  for (std::vector<Job> &list : jobs)
    bound = std::max(bound, boundOfJobs(list));
  return bound;
}

} // namespace memcuda::scheduling
