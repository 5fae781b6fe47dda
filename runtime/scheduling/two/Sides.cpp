#include "runtime/scheduling/two/Sides.h"

#include <algorithm>

namespace memcuda::scheduling {

Sides::Sides(const Graph &graph, ProcessorIndex processor, double horizon)
    : graph(&graph), sides(graph.taskCount), crossings(graph.datumCount) {
  addEarlierWork(horizon);
  for (TaskIndex task = 0; task < graph.taskCount; ++task) {
    const ProcessorIndex side = graph.canRun(task, processor) ? processor : 1 - processor;
    sides[task] = side;
    loads[side] += graph.load(task, side);
    for (const DatumIndex datum : graph.inputs[task])
      ++crossings[datum].users[side];
    for (const DatumIndex datum : graph.outputs[task])
      crossings[datum].startsThere[side] = true;
  }
  if (graph.memoryOf(0) == graph.memoryOf(1))
    return;

  for (DatumIndex datum = 0; datum < graph.datumCount; ++datum) {
    Crossing &crossing = crossings[datum];
    for (ProcessorIndex side = 0; side < 2; ++side) {
      const MemoryIndex memory = graph.memoryOf(side);
      crossing.seconds[side] = graph.leastTravel(datum, memory) / graph.linksInto[memory].size();
      crossing.startsThere[side] |= graph.isHeldFromStart(datum, memory);
      if (graph.problem.data[datum].destination == memory)
        ++crossing.users[side];
    }
    count(datum, 1);
  }
}

void Sides::addEarlierWork(double horizon) {
  const Machine &machine = graph->problem.machine;
  for (ProcessorIndex side = 0; side < 2; ++side) {
    for (const double time : machine.processors[side].busyUntil)
      loads[side] += std::clamp(time, 0.0, horizon) / graph->unitsOf(side);
    const Indices links = graph->linksInto[graph->memoryOf(side)];
    for (const uint32_t link : links)
      loads[2 + side] += std::clamp(machine.links[link].busyUntil, 0.0, horizon) / links.size();
  }
}

void Sides::count(DatumIndex datum, double sign) {
  loads[2] += sign * transfer(datum, 0);
  loads[3] += sign * transfer(datum, 1);
}

void Sides::move(TaskIndex task) {
  const ProcessorIndex from = sides[task];
  const ProcessorIndex to = 1 - from;
  sides[task] = to;
  loads[from] -= graph->load(task, from);
  loads[to] += graph->load(task, to);
  for (const DatumIndex datum : graph->inputs[task]) {
    count(datum, -1);
    --crossings[datum].users[from];
    ++crossings[datum].users[to];
    count(datum, 1);
  }
  for (const DatumIndex datum : graph->outputs[task]) {
    count(datum, -1);
    std::swap(crossings[datum].startsThere[from], crossings[datum].startsThere[to]);
    count(datum, 1);
  }
}

void Sides::copyFrom(const Schedule &schedule) {
  for (TaskIndex task = 0; task < graph->taskCount; ++task)
    if (sides[task] != schedule.placements[task].processor)
      move(task);
}

double Sides::heaviestLoad() const { return std::ranges::max(loads); }

} // namespace memcuda::scheduling
