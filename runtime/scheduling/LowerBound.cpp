// Two reasons why a schedule cannot be shorter: its longest path, and the work that must fit in it.
#include "runtime/scheduling/Algorithms.h"
#include "runtime/scheduling/Draft.h"

#include <cmath>

namespace memcuda::scheduling {
namespace {

/// Every task runs on its best processor, as often as its successors like, and nothing contends.
class PathBound {
public:
  explicit PathBound(const Graph &graph)
      : graph(graph), finishes(static_cast<size_t>(graph.taskCount) * graph.memoryCount, never),
        firstFinishes(graph.taskCount, never) {}

  double compute() {
    std::vector<Calendar> calendars;
    calendars.reserve(graph.processorCount);
    for (const Processor &processor : graph.problem.machine.processors)
      calendars.emplace_back(processor.units, processor.busyUntil);

    double bound = 0;
    for (TaskIndex task = 0; task < graph.taskCount; ++task) {
      for (ProcessorIndex processor = 0; processor < graph.processorCount; ++processor) {
        if (!graph.canRun(task, processor))
          continue;
        const MemoryIndex memory = graph.memoryOf(processor);
        const Cost cost = graph.cost(task, processor);
        const double finish =
            calendars[processor].find(ready(task, memory), cost.seconds, cost.units).finish;
        double &inMemory = finishes[task * graph.memoryCount + memory];
        inMemory = std::min(inMemory, finish);
        firstFinishes[task] = std::min(firstFinishes[task], finish);
      }
      bound = std::max(bound, firstFinishes[task]);
    }
    for (DatumIndex datum = 0; datum < graph.datumCount; ++datum)
      if (const auto destination = graph.problem.data[datum].destination)
        bound = std::max(bound, arrival(datum, *destination));
    return bound;
  }

private:
  double arrival(DatumIndex datum, MemoryIndex memory) const {
    if (graph.isHeldFromStart(datum, memory))
      return 0;
    const auto producer = graph.problem.data[datum].producer;
    const double exists = producer ? firstFinishes[*producer] : 0;
    double first = producer ? finishes[*producer * graph.memoryCount + memory] : never;
    for (const uint32_t link : graph.linksInto[memory]) {
      const double seconds = graph.secondsOnLink(datum, link);
      const double idle = seconds > 0 ? graph.problem.machine.links[link].busyUntil : 0;
      first = std::min(first, std::max(exists, idle) + seconds);
    }
    return first;
  }

  double ready(TaskIndex task, MemoryIndex memory) const {
    double time = std::max(0.0, graph.problem.tasks[task].earliestStart);
    for (const TaskIndex earlier : graph.predecessors[task])
      time = std::max(time, firstFinishes[earlier]);
    for (const DatumIndex datum : graph.inputs[task])
      time = std::max(time, arrival(datum, memory));
    return time;
  }

  const Graph &graph;
  /// By task and memory.
  std::vector<double> finishes;
  std::vector<double> firstFinishes;
};

/// The resources are the processors, and for each memory the links into it. Whatever a second of
/// each resource is priced at, the schedule must last until they have supplied what the tasks cost
/// where they are cheapest. Raising the prices of the busiest resources tightens that bound.
class WorkBound {
public:
  explicit WorkBound(const Graph &graph);
  double compute();

private:
  struct Demand {
    uint32_t resource;
    double seconds;
  };
  /// From `time` on, a further part of the resource is free.
  struct Supply {
    double time;
    uint32_t resource;
    double part;
  };

  void addDemands(TaskIndex task, ProcessorIndex processor);
  void addShipment(DatumIndex datum, MemoryIndex to, double part);
  void addSupplies();
  std::span<const Demand> demandsOf(size_t option) const {
    return {demands.data() + starts[option], demands.data() + starts[option + 1]};
  }
  double spendCheapest();
  double timeToSupply(double value) const;

  const Graph &graph;
  /// By task and processor.
  std::vector<size_t> starts{0};
  std::vector<Demand> demands;
  std::vector<Supply> supplies;
  std::vector<double> prices;
  std::vector<double> loads;
};

WorkBound::WorkBound(const Graph &graph)
    : graph(graph), prices(graph.processorCount + graph.memoryCount), loads(prices.size()) {
  for (TaskIndex task = 0; task < graph.taskCount; ++task) {
    for (ProcessorIndex processor = 0; processor < graph.processorCount; ++processor) {
      if (graph.canRun(task, processor))
        addDemands(task, processor);
      starts.push_back(demands.size());
    }
  }
  addSupplies();
}

void WorkBound::addDemands(TaskIndex task, ProcessorIndex processor) {
  const MemoryIndex memory = graph.memoryOf(processor);
  demands.push_back({processor, graph.load(task, processor)});
  // A datum moves once, so its readers share the transfer.
  for (const DatumIndex datum : graph.inputs[task])
    if (!graph.problem.data[datum].producer && !graph.isHeldFromStart(datum, memory))
      addShipment(datum, memory, 1.0 / graph.readers[datum].size());
  for (const DatumIndex datum : graph.outputs[task])
    if (const MemoryIndex to = graph.problem.data[datum].destination.value_or(memory); to != memory)
      addShipment(datum, to, 1);
}

void WorkBound::addShipment(DatumIndex datum, MemoryIndex to, double part) {
  demands.push_back({graph.processorCount + to,
                     part * graph.leastTravel(datum, to) / graph.linksInto[to].size()});
}

void WorkBound::addSupplies() {
  for (ProcessorIndex index = 0; index < graph.processorCount; ++index) {
    const Processor &processor = graph.problem.machine.processors[index];
    const double unit = 1.0 / processor.units;
    supplies.push_back({0, index, unit * (processor.units - processor.busyUntil.size())});
    for (const double time : processor.busyUntil)
      supplies.push_back({std::max(0.0, time), index, unit});
  }
  for (const Link &link : graph.problem.machine.links)
    supplies.push_back({std::max(0.0, link.busyUntil), graph.processorCount + link.to,
                        1.0 / graph.linksInto[link.to].size()});
  std::ranges::sort(supplies, {}, &Supply::time);
}

/// Returns the price of all tasks, and leaves in `loads` what they use.
double WorkBound::spendCheapest() {
  std::ranges::fill(loads, 0);
  double total = 0;
  for (size_t first = 0; first + 1 < starts.size(); first += graph.processorCount) {
    double least = never;
    size_t cheapest = first;
    for (size_t option = first; option < first + graph.processorCount; ++option) {
      double price = demandsOf(option).empty() ? never : 0;
      for (const Demand &demand : demandsOf(option))
        price += prices[demand.resource] * demand.seconds;
      if (price < least) {
        least = price;
        cheapest = option;
      }
    }
    total += least;
    for (const Demand &demand : demandsOf(cheapest))
      loads[demand.resource] += demand.seconds;
  }
  return total;
}

double WorkBound::timeToSupply(double value) const {
  if (value == 0)
    return 0;
  double time = 0;
  double rate = 0;
  for (const Supply &supply : supplies) {
    const double supplied = rate * (supply.time - time);
    if (supplied >= value)
      break;
    value -= supplied;
    time = supply.time;
    rate += prices[supply.resource] * supply.part;
  }
  return time + value / rate;
}

double WorkBound::compute() {
  constexpr int rounds = 40;
  constexpr double firstStep = 2;
  constexpr double stepDecay = 0.92;

  // A price for each unit and none for links gives the bound of Graham's proof.
  for (ProcessorIndex processor = 0; processor < graph.processorCount; ++processor)
    prices[processor] = graph.unitsOf(processor);
  double bound = timeToSupply(spendCheapest());

  std::ranges::fill(prices, 1);
  double step = firstStep;
  for (int round = 0; round < rounds; ++round, step *= stepDecay) {
    bound = std::max(bound, timeToSupply(spendCheapest()));
    const double busiest = std::ranges::max(loads);
    if (busiest == 0)
      break;
    for (size_t resource = 0; resource < prices.size(); ++resource)
      prices[resource] *= std::exp(step * (loads[resource] / busiest - 1));
  }
  return bound;
}

} // namespace

double lowerBound(const Graph &graph) {
  return std::max(PathBound(graph).compute(), WorkBound(graph).compute());
}

double lowerBound(const Problem &problem) { return lowerBound(Graph(problem)); }

} // namespace memcuda::scheduling
