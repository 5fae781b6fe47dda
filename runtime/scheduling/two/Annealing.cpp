#include "runtime/scheduling/two/Annealing.h"

#include "runtime/scheduling/Dice.h"

#include <bit>
#include <cmath>

namespace memcuda::scheduling {
namespace {

// In percent. The results hardly depend on them.
constexpr unsigned postponingSteps = 5;
constexpr unsigned shiftingSteps = 25;
constexpr unsigned movesOfClusters = 25;
constexpr unsigned clustersAcrossSharedInputs = 30;
constexpr unsigned movesInExchange = 40;
constexpr unsigned movesWithFreshOrder = 25;
constexpr unsigned movesWithShift = 50;

/// The usual step for the worse at the start, as a part of one task's share of the makespan.
constexpr double fullHeat = 0.3;
/// With fewer trials for each task, there is no time to recover from such steps.
constexpr double trialsForFullHeat = 30;
/// The lower bound costs about as much as this many trials.
constexpr unsigned trialsForLowerBound = 16;
constexpr double rounding = 1 + 1e-10;

/// Changes the schedule a little at a time. It also takes steps for the worse, which get smaller as
/// the effort runs out.
class Annealer {
public:
  Annealer(Trials &trials, Sides sides, std::vector<TaskIndex> order)
      : trials(trials), graph(trials.graph), sides(std::move(sides)), order(std::move(order)),
        postponed(graph.datumCount), makespan(trials.best.makespan), isCarried(graph.taskCount) {
    for (DatumIndex datum = 0; datum < graph.datumCount; ++datum)
      if (graph.problem.data[datum].destination)
        results.push_back(datum);
  }

  void run(uint64_t effort);

private:
  uint64_t spent() const { return trials.placedTasks + overhead; }

  void step(double limit);
  bool accept(double limit, std::optional<Ordering> ordering = std::nullopt);
  void tryPostponing(double limit);
  void tryShifting(double limit);
  void tryMoving(double limit);

  template <typename Iterator>
  void carry(const Iterator &first, const Iterator &last, const IndexLists &leaders);
  void shift(TaskIndex task);
  void moveCluster(TaskIndex seed, uint32_t size);

  Trials &trials;
  const Graph &graph;
  Dice dice{1};
  /// The work that places no tasks, in what that many placements would cost.
  uint64_t overhead = 0;
  std::vector<DatumIndex> results;

  Sides sides;
  std::vector<TaskIndex> order;
  std::vector<uint8_t> postponed;
  double makespan;

  std::vector<TaskIndex> nextOrder;
  std::vector<TaskIndex> moved;
  std::vector<TaskIndex> carried;
  std::vector<uint8_t> isCarried;
};

/// Tries `sides` and `postponed` as they are now, with `nextOrder` or with a fresh order.
bool Annealer::accept(double limit, std::optional<Ordering> ordering) {
  overhead += graph.taskCount / 4;
  if (trials.measureTails(sides) > limit)
    return false;
  if (ordering) {
    overhead += graph.taskCount / 2;
    trials.arrange(sides, *ordering, nextOrder);
  }
  const double reached = trials.run(sides, nextOrder, postponed, limit);
  if (reached == never)
    return false;
  makespan = reached;
  order.swap(nextOrder);
  return true;
}

void Annealer::tryPostponing(double limit) {
  uint8_t &mark = postponed[results[dice.below(results.size())]];
  mark ^= 1;
  nextOrder = order;
  if (!accept(limit))
    mark ^= 1;
}

/// Takes the first task of the range to its end, with all those that must stay on that side of it.
template <typename Iterator>
void Annealer::carry(const Iterator &first, const Iterator &last, const IndexLists &leaders) {
  const auto wasCarried = [&](TaskIndex task) { return isCarried[task] != 0; };
  carried.clear();
  Iterator kept = first;
  for (Iterator place = first; place != last; ++place) {
    if (place == first || std::ranges::any_of(leaders[*place], wasCarried)) {
      isCarried[*place] = 1;
      carried.push_back(*place);
    } else {
      *kept++ = *place;
    }
  }
  for (const TaskIndex task : carried) {
    isCarried[task] = 0;
    *kept++ = task;
  }
}

void Annealer::shift(TaskIndex task) {
  const auto from = std::ranges::find(nextOrder, task);
  const auto to = nextOrder.begin() + dice.below(graph.taskCount);
  if (to > from)
    carry(from, to + 1, graph.predecessors);
  else
    carry(std::reverse_iterator(from + 1), std::reverse_iterator(to), graph.successors);
}

void Annealer::tryShifting(double limit) {
  nextOrder = order;
  shift(dice.below(graph.taskCount));
  if (nextOrder != order)
    accept(limit);
  else
    overhead += graph.taskCount / 16;
}

/// Moves up to `size` tasks of one side that share data, from the seed outwards.
void Annealer::moveCluster(TaskIndex seed, uint32_t size) {
  const ProcessorIndex from = sides[seed];
  const size_t first = moved.size();
  const auto isFull = [&] { return moved.size() - first >= size; };
  const auto take = [&](TaskIndex task) {
    if (!isFull() && sides[task] == from && sides.canMove(task)) {
      sides.move(task);
      moved.push_back(task);
    }
  };
  const auto takeReaders = [&](DatumIndex datum) {
    const Indices readers = graph.readers[datum];
    const size_t offset = dice.below(readers.size());
    for (size_t index = 0; index < std::min<size_t>(readers.size(), size); ++index)
      take(readers[(offset + index) % readers.size()]);
  };

  const bool followsSharedInputs = dice.percent(clustersAcrossSharedInputs);
  take(seed);
  for (size_t next = first; next < moved.size() && !isFull(); ++next) {
    const TaskIndex task = moved[next];
    for (const DatumIndex datum : graph.inputs[task]) {
      if (const auto producer = graph.problem.data[datum].producer)
        take(*producer);
      if (followsSharedInputs)
        takeReaders(datum);
    }
    for (const DatumIndex datum : graph.outputs[task])
      takeReaders(datum);
  }
}

/// One task or a cluster changes sides, alone or in exchange for another.
void Annealer::tryMoving(double limit) {
  const uint32_t size = dice.percent(movesOfClusters)
                            ? dice.between(2, 2U << dice.below(std::bit_width(graph.taskCount)))
                            : 1;
  const TaskIndex task = dice.below(graph.taskCount);
  TaskIndex partner = task;
  if (dice.percent(movesInExchange))
    for (int tries = 0; tries < 8 && sides[partner] == sides[task]; ++tries)
      partner = dice.below(graph.taskCount);
  const bool isSwap = sides[partner] != sides[task];

  moved.clear();
  moveCluster(task, size);
  if (isSwap)
    moveCluster(partner, size);
  overhead += moved.size();

  if (!moved.empty() && sides.heaviestLoad() <= limit) {
    nextOrder = order;
    std::optional<Ordering> ordering;
    if (dice.percent(movesWithFreshOrder))
      ordering = allOrderings[dice.below(allOrderings.size())];
    else if (dice.percent(movesWithShift))
      shift(task);
    if (accept(limit, ordering))
      return;
  }
  for (const TaskIndex undone : moved)
    sides.move(undone);
}

void Annealer::step(double limit) {
  ++overhead;
  const uint32_t roll = dice.below(100);
  if (roll < postponingSteps && !results.empty())
    tryPostponing(limit);
  else if (roll < postponingSteps + shiftingSteps)
    tryShifting(limit);
  else
    tryMoving(limit);
}

void Annealer::run(uint64_t effort) {
  const double trialCount = static_cast<double>(effort) / graph.taskCount;
  const double floor = trialCount > trialsForLowerBound ? lowerBound(graph) * rounding : 0;
  const double heat = fullHeat * makespan / graph.taskCount *
                      std::min(1.0, trialCount / graph.taskCount / trialsForFullHeat);
  const uint64_t start = spent();
  while (spent() - start + graph.taskCount <= effort && trials.best.makespan > floor) {
    const double left = 1 - static_cast<double>(spent() - start) / effort;
    step(makespan * rounding - heat * left * std::log(1 - dice.fraction()));
  }
}

} // namespace

void anneal(Trials &trials, Sides sides, std::vector<TaskIndex> order, uint64_t effort) {
  Annealer(trials, std::move(sides), std::move(order)).run(effort);
}

} // namespace memcuda::scheduling
