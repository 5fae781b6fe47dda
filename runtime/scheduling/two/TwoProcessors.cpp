// With two processors a schedule is a cut through the graph and an order, so whole cuts can be
// weighed and tried, where the general algorithms decide task by task.
#include "runtime/scheduling/Algorithms.h"
#include "runtime/scheduling/two/Annealing.h"
#include "runtime/scheduling/two/Balancing.h"

#include <cassert>

namespace memcuda::scheduling {
namespace {

/// The candidates that every call tries, whatever its effort.
class Seeds {
public:
  explicit Seeds(Trials &trials) : trials(trials), graph(trials.graph) {}

  void tryOrders(const Sides &sides, std::span<const Ordering> orderings) {
    if (sides.heaviestLoad() >= trials.best.makespan ||
        trials.measureTails(sides) >= trials.best.makespan)
      return;
    for (const Ordering ordering : orderings) {
      const double before = trials.best.makespan;
      trials.arrange(sides, ordering, order);
      if (trials.run(sides, order, {}, before) < before)
        order.swap(bestOrder);
    }
  }

  /// An order that gives the best schedule. That of a general algorithm comes close.
  std::vector<TaskIndex> takeBestOrder() {
    if (bestOrder.empty()) {
      std::vector<double> ranks;
      ranks.reserve(graph.taskCount);
      for (const Placement &placement : trials.best.placements)
        ranks.push_back(-placement.start);
      orderByRank(ranks, bestOrder);
    }
    return std::move(bestOrder);
  }

private:
  Trials &trials;
  const Graph &graph;
  std::vector<TaskIndex> order;
  std::vector<TaskIndex> bestOrder;
};

} // namespace

Schedule scheduleOnTwo(const Problem &problem, uint64_t effort) {
  const Graph graph(problem);
  assert(graph.processorCount == 2);
  Draft draft(graph);
  Trials trials(draft);
  draftByEarliestFinish(draft);
  trials.keepIfBest();
  draftByList(draft);
  trials.keepIfBest();

  Seeds seeds(trials);
  std::array all = {Sides(graph, 0, trials.best.makespan), Sides(graph, 1, trials.best.makespan)};
  const ProcessorIndex stronger = all[1].heaviestLoad() < all[0].heaviestLoad() ? 1 : 0;
  Sides sides = all[stronger];
  if (balance(graph, sides, stronger))
    seeds.tryOrders(sides, std::array{Ordering::FlowShop});
  seeds.tryOrders(all[stronger], std::array{Ordering::LongestTail});
  seeds.tryOrders(all[1 - stronger], std::array{Ordering::LongestTail});
  sides.copyFrom(trials.best);
  seeds.tryOrders(sides, allOrderings);

  if (effort >= graph.taskCount && graph.taskCount > 0)
    anneal(trials, std::move(sides), seeds.takeBestOrder(), effort);
  return std::move(trials.best);
}

} // namespace memcuda::scheduling
