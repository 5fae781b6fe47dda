#include "tool/plan/RandomProblems.h"

#include "runtime/scheduling/Dice.h"

#include <algorithm>
#include <cmath>

namespace memcuda::scheduling {
namespace {

enum class Shape { Independent, Chains, ForksAndJoins, Irregular };
constexpr unsigned shapeCount = 4;

/// Each order of magnitude is as likely as the others.
double scaleBetween(Dice &dice, double low, double high) {
  return low * std::pow(high / low, dice.fraction());
}

std::vector<TaskIndex> randomPredecessors(Dice &dice, Shape shape, unsigned width, TaskIndex task) {
  std::vector<TaskIndex> earlier;
  switch (shape) {
  case Shape::Independent:
    break;
  case Shape::Chains:
    if (task >= width)
      earlier.push_back(task - width);
    break;
  case Shape::ForksAndJoins:
    if (const unsigned branch = task % (width + 1); branch != 0)
      earlier.push_back(task - branch);
    else if (task != 0)
      for (TaskIndex joined = task - width; joined < task; ++joined)
        earlier.push_back(joined);
    break;
  case Shape::Irregular:
    for (unsigned edges = std::min(task, dice.below(4)); edges > 0; --edges)
      earlier.push_back(task - dice.between(1, std::min(task, 4 * width)));
    break;
  }
  return earlier;
}

std::vector<Task> randomGraph(Dice &dice, uint64_t seed, unsigned count) {
  const auto shape = static_cast<Shape>(seed % shapeCount);
  const unsigned width = dice.between(2, 2 + std::sqrt(count));
  std::vector<Task> tasks(count);
  for (TaskIndex task = 0; task < count; ++task)
    tasks[task].after = randomPredecessors(dice, shape, width, task);
  return tasks;
}

/// Datum `i` is the output of task `i`, and most edges carry it.
void addData(Dice &dice, Problem &problem) {
  constexpr unsigned tasksPerTable = 32;
  const auto addDatum = [&](Datum datum) {
    datum.bytes = scaleBetween(dice, 1e6, 1e8);
    problem.data.push_back(datum);
    return static_cast<DatumIndex>(problem.data.size() - 1);
  };

  for (TaskIndex index = 0; index < problem.tasks.size(); ++index)
    addDatum({.producer = index, .destination = 0});
  DatumIndex table = 0;
  for (TaskIndex index = 0; index < problem.tasks.size(); ++index) {
    Task &task = problem.tasks[index];
    std::erase_if(task.after, [&](TaskIndex earlier) {
      if (dice.percent(15))
        return false;
      task.inputs.push_back(earlier);
      problem.data[earlier].destination.reset();
      return true;
    });
    if (task.inputs.empty() || dice.percent(20))
      task.inputs.push_back(addDatum({}));
    if (index % tasksPerTable == 0)
      table = addDatum({});
    if (dice.percent(30))
      task.inputs.push_back(table);
  }
}

Machine randomMachine(Dice &dice, unsigned processors, unsigned memories) {
  const auto busyTime = [&] { return dice.percent(30) ? dice.below(8) * 1e-3 : 0; };
  Machine machine;
  for (unsigned index = 0; index < processors; ++index) {
    Processor processor{dice.between(1, 4), dice.below(memories)};
    for (unsigned busy = dice.between(0, processor.units); busy > 0; --busy)
      processor.busyUntil.push_back(busyTime());
    machine.processors.push_back(processor);
  }
  for (MemoryIndex from = 0; from < memories; ++from)
    for (MemoryIndex to = 0; to < memories; ++to)
      if (from != to && (from == 0 || to == 0 || dice.percent(30)))
        machine.links.push_back({from, to, dice.below(3) * 1e-4,
                                 dice.percent(10) ? never : scaleBetween(dice, 3e9, 3e10),
                                 busyTime()});
  if (!machine.links.empty() && dice.percent(10))
    machine.links.push_back(machine.links.front());
  return machine;
}

} // namespace

Problem randomOnIdentical(uint64_t seed, unsigned tasks, unsigned processors) {
  Dice dice(seed);
  Problem problem{{std::vector<Processor>(processors)}, randomGraph(dice, seed, tasks)};
  for (Task &task : problem.tasks)
    task.costs.assign(processors, {dice.between(1, 20) * 1e-3});
  return problem;
}

Problem randomOnCpuAndGpu(uint64_t seed, unsigned tasks, unsigned cpuUnits, unsigned gpuUnits) {
  constexpr double latency = 1e-5;
  constexpr double bytesPerSecond = 1e10;
  Dice dice(seed);
  Problem problem{{{{cpuUnits, 0}, {gpuUnits, 1}},
                   {{0, 1, latency, bytesPerSecond}, {1, 0, latency, bytesPerSecond}}},
                  randomGraph(dice, seed, tasks)};
  const auto someOf = [&](unsigned units) {
    return dice.percent(30) ? units : static_cast<unsigned>(scaleBetween(dice, 1, units));
  };
  for (Task &task : problem.tasks) {
    const double onGpu = scaleBetween(dice, 1e-4, 1e-2);
    task.costs = {{onGpu * scaleBetween(dice, 0.25, 8), someOf(cpuUnits)},
                  {onGpu, someOf(gpuUnits)}};
  }
  addData(dice, problem);
  return problem;
}

Problem randomOnAnything(uint64_t seed, unsigned tasks, unsigned processors) {
  Dice dice(seed);
  const unsigned memories = dice.between(1, 4);
  Problem problem{randomMachine(dice, processors, memories), randomGraph(dice, seed, tasks)};
  for (Task &task : problem.tasks) {
    const ProcessorIndex surelyAble = dice.below(processors);
    for (ProcessorIndex processor = 0; processor < processors; ++processor) {
      const bool isAble = processor == surelyAble || dice.percent(80);
      task.costs.push_back({isAble ? dice.below(10) * 1e-3 : never,
                            dice.between(1, problem.machine.processors[processor].units)});
    }
    if (dice.percent(15))
      task.earliestStart = dice.below(10) * 1e-3;
  }
  addData(dice, problem);
  for (Datum &datum : problem.data) {
    if (dice.percent(10))
      datum.bytes = 0;
    if (!datum.producer)
      datum.heldBy = dice.between(1, (1U << memories) - 1);
    if (dice.percent(15))
      datum.destination = dice.below(memories);
  }
  return problem;
}

} // namespace memcuda::scheduling
