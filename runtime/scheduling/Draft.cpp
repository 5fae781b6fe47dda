#include "runtime/scheduling/Draft.h"

namespace memcuda::scheduling {

Draft::Draft(const Graph &graph) : graph(graph), moves(graph), placements(graph.taskCount) {
  calendars.reserve(graph.processorCount);
  for (const Processor &processor : graph.problem.machine.processors)
    calendars.emplace_back(processor.units, processor.busyUntil);
  for (DatumIndex datum = 0; datum < graph.datumCount; ++datum)
    if (!graph.problem.data[datum].producer && graph.problem.data[datum].destination)
      leftovers.push_back(datum);
}

void Draft::begin(std::span<const uint8_t> postponed) {
  this->postponed = postponed;
  moves.clear();
  for (Calendar &calendar : calendars)
    calendar.clear();
  lastFinish = 0;
  for (const DatumIndex datum : leftovers)
    if (!isPostponed(datum))
      moves.deliver(datum);
}

double Draft::released(TaskIndex task) const {
  double time = std::max(0.0, graph.problem.tasks[task].earliestStart);
  for (const TaskIndex earlier : graph.predecessors[task])
    time = std::max(time, placements[earlier].finish);
  return time;
}

double Draft::finishFrom(TaskIndex task, ProcessorIndex processor, double ready) const {
  const Cost cost = graph.cost(task, processor);
  return calendars[processor].find(ready, cost.seconds, cost.units).finish;
}

double Draft::place(TaskIndex task, ProcessorIndex processor) {
  const Cost cost = graph.cost(task, processor);
  const double ready =
      std::max(released(task), moves.gatherInputs(task, graph.memoryOf(processor)));
  const Calendar::Opening opening = calendars[processor].find(ready, cost.seconds, cost.units);
  calendars[processor].book(opening, cost.units);
  record(task, {processor, opening.start, opening.finish});
  return opening.finish;
}

double Draft::placeAt(TaskIndex task, ProcessorIndex processor, double time) {
  const double start = std::max(time, moves.gatherInputs(task, graph.memoryOf(processor)));
  record(task, {processor, start, start + graph.cost(task, processor).seconds});
  return placements[task].finish;
}

void Draft::record(TaskIndex task, const Placement &placement) {
  placements[task] = placement;
  lastFinish = std::max(lastFinish, placement.finish);
  moves.produceOutputs(task, graph.memoryOf(placement.processor), placement.finish);
  for (const DatumIndex datum : graph.outputs[task])
    if (!isPostponed(datum))
      moves.deliver(datum);
}

double Draft::finish() {
  for (DatumIndex datum = 0; datum < postponed.size(); ++datum)
    if (isPostponed(datum))
      moves.deliver(datum);
  return makespan();
}

void Draft::copyTo(Schedule &schedule) const {
  schedule.placements = placements;
  schedule.shipments = moves.shipments();
  schedule.makespan = makespan();
}

} // namespace memcuda::scheduling
