// Chooses how many nodes a pipeline gets, and the best layout on them.
#include "runtime/scheduling/spread/FirstLevel.h"
#include "runtime/scheduling/spread/Nodes.h"
#include "runtime/scheduling/spread/SecondLevel.h"

namespace memcuda::scheduling {
namespace {

struct Choice {
  Choice(const Estimates &estimates, Layout given)
      : layout(std::move(given)), period(Tally(estimates, layout).period()),
        nodes(nodesIn(layout)) {}

  Layout layout;
  double period;
  size_t nodes;
};

/// The simpler layouts come first, and stay unless another is clearly better.
void keepBetter(Choice &best, Choice other) {
  constexpr double margin = 0.98;
  if (other.period < margin * best.period)
    best = std::move(other);
}

/// Nothing is refined, since that would take the work back from nodes that do not pay.
Choice bestOnAll(const Estimates &estimates) {
  const Nodes nodes = estimates.order;
  auto dealt = [&](const Itinerary &base) {
    return Choice(estimates, dealTurns(estimates, nodes, reachingAll(estimates, nodes, base)));
  };
  Choice best = dealt(allAtHome(estimates));
  keepBetter(best, dealt(inStretches(estimates, nodes)));
  keepBetter(best, dealt(statefulApart(estimates, nodes)));
  return best;
}

Choice bestOn(const Estimates &estimates, size_t count) {
  const Nodes nodes = std::span(estimates.order).first(count);
  auto refined = [&](Layout layout) {
    return Choice(estimates, refine(estimates, nodes, std::move(layout)));
  };
  const Itinerary home = allAtHome(estimates);
  Choice best = refined(dealTurns(estimates, nodes, home));

  std::vector<Layout> others;
  if (count <= estimates.actorCount())
    others.push_back({{inStretches(estimates, nodes), turnsPerNode * static_cast<int>(count)}});
  if (const Itinerary apart = statefulApart(estimates, nodes); apart != home)
    others.push_back(dealTurns(estimates, nodes, apart));
  std::ranges::move(cutTurns(estimates, nodes), std::back_inserter(others));
  // Refining takes time, and seldom makes up for more than this.
  constexpr double hopeless = 1.5;
  for (Layout &layout : others)
    if (Tally(estimates, layout).period() < hopeless * best.period)
      keepBetter(best, refined(std::move(layout)));
  return best;
}

struct Finalists {
  Choice fastest;
  /// Of those within the tolerance.
  Choice fewest;
};

/// Tries more and more nodes, until they no longer help, and then the gap below the best count.
Finalists findFinalists(const Estimates &estimates) {
  std::map<size_t, Choice> tried;
  double shortest = never;
  auto periodOn = [&](size_t count) {
    const double period = tried.emplace(count, bestOn(estimates, count)).first->second.period;
    shortest = std::min(shortest, period);
    return period;
  };
  const size_t most = estimates.order.size();
  constexpr int mostFailures = 2;
  constexpr double leastGain = 0.99;
  for (size_t count = 1, failures = 0; count < most && failures < mostFailures;) {
    count = std::min(2 * count, most);
    const double before = shortest;
    failures = periodOn(count) < leastGain * before ? 0 : failures + 1;
  }

  auto isGood = [&](double period) { return period <= toleranceForFewer * shortest; };
  const auto first =
      std::ranges::find_if(tried, [&](const auto &entry) { return isGood(entry.second.period); });
  size_t tooFew = first == tried.begin() ? 1 : std::prev(first)->first;
  size_t enough = std::min(first->first, first->second.nodes);
  // A finer answer would be within the tolerance.
  constexpr size_t precision = 32;
  while (enough > tooFew + std::max<size_t>(1, enough / precision)) {
    const size_t count = (tooFew + enough) / 2;
    (isGood(periodOn(count)) ? enough : tooFew) = count;
  }

  auto fewest = std::ranges::min_element(tried, {}, [&](const auto &entry) {
    const Choice &choice = entry.second;
    return std::pair(isGood(choice.period) ? choice.nodes : SIZE_MAX, choice.period);
  });
  auto fastest =
      std::ranges::min_element(tried, {}, [](const auto &entry) { return entry.second.period; });
  return {fastest->second, fewest->second};
}

struct Result {
  Result(const Estimates &estimates, const Choice &choice)
      : spread(divideAmongDevices(estimates, choice.layout)),
        period(loadsOf(estimates.flow, estimates.cluster, spread).period()) {}

  Spread spread;
  double period;
};

} // namespace

Spread spreadPipeline(const Dataflow &flow, const Cluster &cluster) {
  if (flow.actors.empty())
    return {};
  const Estimates estimates(flow, cluster);
  if (cluster.usesAllNodes && estimates.order.size() > 1)
    return divideAmongDevices(estimates, bestOnAll(estimates).layout);

  const Choice home(estimates, {{allAtHome(estimates), turnsPerNode}});
  const auto [fastest, fewest] =
      estimates.order.size() == 1 ? Finalists{home, home} : findFinalists(estimates);
  if (fewest.nodes == 1)
    return divideAmongDevices(estimates, home.layout);

  // The estimates are hopeful, so only close calls need the second level of another choice.
  Result best(estimates, fewest);
  if (fastest.nodes > fewest.nodes && toleranceForFewer * fastest.period < best.period)
    if (Result other(estimates, fastest); toleranceForFewer * other.period < best.period)
      best = std::move(other);
  const double toBeat = gainForLeaving * best.period;
  if (home.period < gainForLeaving * toBeat)
    if (Result atHome(estimates, home); atHome.period <= toBeat)
      best = std::move(atHome);
  return std::move(best.spread);
}

} // namespace memcuda::scheduling
