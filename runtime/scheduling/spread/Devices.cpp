// Deals each node's turns to its cores and GPUs.
#include "runtime/scheduling/spread/NodeShares.h"
#include "runtime/scheduling/spread/Nodes.h"
#include "runtime/scheduling/spread/SecondLevel.h"

#include <array>
#include <cmath>

namespace memcuda::scheduling {
namespace {

/// Any share's turns are spread evenly, and are among a larger one's. The first goes to a GPU.
bool goesToCores(double share, int visit) {
  constexpr std::array<unsigned, shareSteps> ranks = {7, 3, 5, 1, 6, 2, 4, 0};
  return ranks[visit % shareSteps] < share * shareSteps;
}

/// The work that a node's GPUs have been given so far.
class Gpus {
public:
  /// Only the fastest `most` get any by choice.
  Gpus(const ClusterNode &node, size_t most, bool usesAll)
      : speeds(node.gpuSpeeds), usable(speeds.size()), given(speeds.size()), usesAll(usesAll) {
    std::iota(usable.begin(), usable.end(), 0);
    sortBy(usable, [&](unsigned gpu) { return -speeds[gpu]; });
    usable.resize(std::min(most, usable.size()));
  }

  /// The one that would be done with it first.
  unsigned choose(double work) const {
    auto idle = std::ranges::find(usable, 0.0, [&](unsigned gpu) { return given[gpu]; });
    if (usesAll && idle != usable.end())
      return *idle;
    return std::ranges::min(usable, {},
                            [&](unsigned gpu) { return (given[gpu] + work) / speeds[gpu]; });
  }

  void give(unsigned gpu, double work) { given[gpu] += work; }
  void forget() { std::ranges::fill(given, 0); }

private:
  std::span<const double> speeds;
  std::vector<unsigned> usable;
  std::vector<double> given;
  bool usesAll;
};

void keepShortestRound(std::vector<Place> &turns) {
  for (size_t length = 1; length <= turns.size() / 2; ++length)
    if (turns.size() % length == 0 &&
        std::equal(turns.begin() + length, turns.end(), turns.begin()))
      return turns.resize(length);
}

class DeviceDealer {
public:
  DeviceDealer(const Estimates &estimates, std::span<const Shares> shares, size_t mostGpus)
      : estimates(estimates), shares(shares), tiedGpus(estimates.actorCount()) {
    for (const ClusterNode &node : estimates.cluster.nodes)
      gpus.emplace_back(node, mostGpus, estimates.cluster.usesAllGpus);
    spread.turns.resize(estimates.actorCount());
  }

  Spread deal(std::span<const Layout::const_iterator> order, size_t rounds) {
    tieWholeActors(order.front()->first);
    for (std::vector<Place> &turns : spread.turns)
      turns.reserve(rounds * order.size());
    std::map<const Itinerary *, int> visits;
    for (size_t round = 0; round < rounds; ++round)
      for (Layout::const_iterator entry : order)
        dealTurn(entry->first, visits[&entry->first]++);
    std::ranges::for_each(spread.turns, keepShortestRound);
    return std::move(spread);
  }

private:
  double workOf(ActorIndex actor) const { return loadOnGpus(estimates.flow.actors[actor], 1); }

  /// Those that stay home have the first GPU. Stateful ones choose, the heaviest first.
  void tieWholeActors(const Itinerary &itinerary) {
    std::vector<ActorIndex> actors;
    for (ActorIndex actor = 0; actor < itinerary.size(); ++actor)
      if (!estimates.isDealt(actor) && shares[itinerary[actor]][actor] < 1)
        actors.push_back(actor);
    sortBy(actors,
           [&](ActorIndex actor) { return -(estimates.isPinned(actor) ? never : workOf(actor)); });
    for (ActorIndex actor : actors) {
      Gpus &own = gpus[itinerary[actor]];
      tiedGpus[actor] = estimates.isPinned(actor) ? 0 : own.choose(workOf(actor));
      own.give(tiedGpus[actor], workOf(actor));
    }
    std::ranges::for_each(gpus, &Gpus::forget);
  }

  void dealTurn(const Itinerary &itinerary, int visit) {
    waiting.clear();
    for (ActorIndex actor = 0; actor < itinerary.size(); ++actor) {
      const NodeIndex node = itinerary[actor];
      Place &place = spread.turns[actor].emplace_back(Place{node});
      if (goesToCores(shares[node][actor], visit))
        continue;
      if (estimates.isDealt(actor)) {
        waiting.push_back(actor);
      } else {
        place.gpu = tiedGpus[actor];
        gpus[node].give(tiedGpus[actor], workOf(actor));
      }
    }
    // All of a turn's stateless kernels on a node share a GPU, so their data stay there.
    while (!waiting.empty()) {
      const NodeIndex node = itinerary[waiting.front()];
      auto isHere = [&](ActorIndex actor) { return itinerary[actor] == node; };
      double work = 0;
      for (ActorIndex actor : waiting)
        work += isHere(actor) ? workOf(actor) : 0;
      const unsigned gpu = gpus[node].choose(work);
      gpus[node].give(gpu, work);
      for (ActorIndex actor : waiting)
        if (isHere(actor))
          spread.turns[actor].back().gpu = gpu;
      std::erase_if(waiting, isHere);
    }
  }

  const Estimates &estimates;
  const std::span<const Shares> shares;
  std::vector<Gpus> gpus;
  std::vector<unsigned> tiedGpus;
  std::vector<ActorIndex> waiting;
  Spread spread;
};

/// Every split actor goes to the GPUs. False if there is none.
bool undoSplits(std::vector<Shares> &shares) {
  const std::vector<Shares> before = shares;
  for (Shares &ofNode : shares)
    for (double &share : ofNode)
      share = std::floor(share);
  return shares != before;
}

} // namespace

Spread divideAmongDevices(const Estimates &estimates, const Layout &layout) {
  const Cluster &cluster = estimates.cluster;
  const std::vector<Layout::const_iterator> order = orderTurns(estimates, layout);
  std::vector<Shares> shares = sharesOfNodes(estimates, layout);
  size_t gpus = 1;
  for (NodeIndex node = 0; node < shares.size(); ++node)
    if (!shares[node].empty())
      gpus = std::max(gpus, cluster.nodes[node].gpuSpeeds.size());

  Spread best;
  double shortest = never;
  // Each offer is simpler than the one before.
  auto offer = [&](std::span<const Shares> offered, size_t mostGpus) {
    constexpr size_t mostRounds = 8;
    Spread spread =
        DeviceDealer(estimates, offered, mostGpus).deal(order, std::min(mostGpus, mostRounds));
    const double period = loadsOf(estimates.flow, cluster, spread).period();
    if (period > toleranceForFewer * shortest)
      return false;
    shortest = std::min(shortest, period);
    best = std::move(spread);
    return true;
  };
  offer(shares, gpus);
  if (cluster.usesAllGpus)
    return best;
  while (gpus > 1 && offer(shares, gpus - 1))
    --gpus;
  // One alone may still win, since nothing crosses over.
  if (gpus > 2 && offer(shares, 1))
    gpus = 1;
  // A turn on the cores takes long, and so needs many more in flight.
  if (undoSplits(shares))
    offer(shares, gpus);
  return best;
}

} // namespace memcuda::scheduling
