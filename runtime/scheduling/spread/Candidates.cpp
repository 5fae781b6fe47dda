// The layouts that the first level starts from.
#include "runtime/scheduling/spread/FirstLevel.h"
#include "runtime/scheduling/spread/Nodes.h"

namespace memcuda::scheduling {
namespace {

/// `wanted` if it can run there, and otherwise the strongest node that can.
NodeIndex nodeFor(const Estimates &estimates, ActorIndex actor, NodeIndex wanted) {
  if (estimates.allows(actor, wanted))
    return wanted;
  return *std::ranges::find_if(estimates.order,
                               [&](NodeIndex node) { return estimates.allows(actor, node); });
}

bool runsDealt(const Estimates &estimates, NodeIndex node) {
  for (ActorIndex actor = 0; actor < estimates.actorCount(); ++actor)
    if (estimates.isDealt(actor) && estimates.allows(actor, node))
      return true;
  return false;
}

/// Those that can move, but only as a whole. The heaviest come first.
std::vector<ActorIndex> statefulActors(const Estimates &estimates) {
  std::vector<ActorIndex> actors;
  for (ActorIndex actor = 0; actor < estimates.actorCount(); ++actor)
    if (!estimates.isDealt(actor) && !estimates.isPinned(actor))
      actors.push_back(actor);
  sortBy(actors, [&](ActorIndex actor) { return -estimates.weights[actor]; });
  return actors;
}

class Dealer {
public:
  Dealer(const Estimates &estimates, Nodes nodes, const Itinerary &base, int turns)
      : estimates(estimates), nodes(nodes), base(base),
        counts(estimates.cluster.nodes.size(), std::vector<int>(base.size())),
        withNextTurn(counts.size()) {
    for (ActorIndex actor = 0; actor < base.size(); ++actor)
      if (!estimates.isDealt(actor))
        counts[base[actor]][actor] = turns;
    for (NodeIndex node : nodes)
      update(node);
  }

  NodeIndex idlest() const {
    return std::ranges::min(nodes, {}, [&](NodeIndex node) { return withNextTurn[node]; });
  }

  Itinerary dealTo(NodeIndex node) {
    Itinerary itinerary = base;
    std::optional<NodeIndex> helper;
    for (ActorIndex actor = 0; actor < base.size(); ++actor) {
      if (!estimates.isDealt(actor))
        continue;
      // What one node lacks is always a GPU, so one helper does for all.
      if (!estimates.allows(actor, node) && !helper)
        helper = idlestFor(actor);
      itinerary[actor] = estimates.allows(actor, node) ? node : *helper;
      ++counts[itinerary[actor]][actor];
    }
    update(node);
    if (helper)
      update(*helper);
    return itinerary;
  }

private:
  NodeIndex idlestFor(ActorIndex actor) const {
    return nodeFor(estimates, actor, std::ranges::min(nodes, {}, [&](NodeIndex node) {
                     return estimates.allows(actor, node) ? withNextTurn[node] : never;
                   }));
  }

  void update(NodeIndex node) {
    trial = counts[node];
    for (ActorIndex actor = 0; actor < base.size(); ++actor)
      if (estimates.isDealt(actor) && estimates.allows(actor, node))
        ++trial[actor];
    withNextTurn[node] = trial == counts[node] ? never : estimates.workOf(node, trial);
  }

  const Estimates &estimates;
  const Nodes nodes;
  const Itinerary &base;
  std::vector<std::vector<int>> counts;
  std::vector<double> withNextTurn;
  std::vector<int> trial;
};

/// A dealt actor has a vertex for each turn, and another one for all. Pinned actors share the
/// first.
class Unrolling {
public:
  Unrolling(const Estimates &estimates, int turns) : estimates(estimates), turns(turns) {
    graph.weights.push_back(0);
    for (ActorIndex actor = 0; actor < estimates.actorCount(); ++actor) {
      const double weight = estimates.weights[actor];
      firstVertices.push_back(estimates.isPinned(actor) ? home : graph.weights.size());
      if (estimates.isPinned(actor))
        graph.weights[home] += turns * weight;
      else if (estimates.isDealt(actor))
        graph.weights.insert(graph.weights.end(), turns, weight);
      else
        graph.weights.push_back(turns * weight);
    }
    for (int turn = 0; turn < turns; ++turn)
      for (const Edge &edge : estimates.flow.edges)
        addArcs(edge, turn);
  }

  Layout layoutOf(std::span<const NodeIndex> placed, int repeats) const {
    Layout layout;
    Itinerary itinerary(estimates.actorCount());
    for (int turn = 0; turn < turns; ++turn) {
      for (ActorIndex actor = 0; actor < itinerary.size(); ++actor)
        itinerary[actor] = nodeFor(estimates, actor, placed[vertexOf(actor, turn)]);
      layout[itinerary] += repeats;
    }
    return layout;
  }

  static constexpr uint32_t home = 0;
  WeightedGraph graph;

private:
  uint32_t vertexOf(ActorIndex actor, int turn) const {
    return firstVertices[actor] + (estimates.isDealt(actor) ? turn : 0);
  }

  void addArcs(const Edge &edge, int turn) {
    const uint32_t source = edge.from ? vertexOf(*edge.from, turn) : home;
    const auto bytes = static_cast<double>(edge.bytes);
    if (edge.to.empty())
      graph.arcs.push_back({source, home, bytes});
    for (ActorIndex reader : edge.to)
      graph.arcs.push_back({source, vertexOf(reader, turn), bytes});
  }

  const Estimates &estimates;
  const int turns;
  std::vector<uint32_t> firstVertices;
};

} // namespace

Itinerary allAtHome(const Estimates &estimates) {
  Itinerary itinerary;
  for (ActorIndex actor = 0; actor < estimates.actorCount(); ++actor)
    itinerary.push_back(nodeFor(estimates, actor, 0));
  return itinerary;
}

Itinerary statefulApart(const Estimates &estimates, Nodes nodes) {
  Itinerary itinerary = allAtHome(estimates);
  std::vector counts(estimates.cluster.nodes.size(), std::vector<int>(itinerary.size()));
  for (ActorIndex actor = 0; actor < itinerary.size(); ++actor)
    counts[0][actor] = estimates.isPinned(actor) ? 1 : 0;
  for (ActorIndex actor : statefulActors(estimates)) {
    auto withIt = [&](NodeIndex node) {
      std::vector<int> trial = counts[node];
      trial[actor] = 1;
      return estimates.allows(actor, node) ? estimates.workOf(node, trial) : never;
    };
    itinerary[actor] = nodeFor(estimates, actor, std::ranges::min(nodes, {}, withIt));
    counts[itinerary[actor]][actor] = 1;
  }
  return itinerary;
}

Itinerary inStretches(const Estimates &estimates, Nodes nodes) {
  const double weight = std::accumulate(estimates.weights.begin(), estimates.weights.end(), 0.0);
  double power = 0;
  for (NodeIndex node : nodes)
    power += estimates.powers[node];

  Itinerary itinerary;
  auto node = nodes.begin();
  double room = weight * estimates.powers[0] / power;
  for (ActorIndex actor = 0; actor < estimates.actorCount(); ++actor)
    room -= estimates.isPinned(actor) ? estimates.weights[actor] : 0;
  for (ActorIndex actor = 0; actor < estimates.actorCount(); ++actor) {
    if (!estimates.isPinned(actor)) {
      if (room < estimates.weights[actor] / 2 && node + 1 != nodes.end())
        room += weight * estimates.powers[*++node] / power;
      room -= estimates.weights[actor];
    }
    itinerary.push_back(nodeFor(estimates, actor, *node));
  }
  return itinerary;
}

Itinerary reachingAll(const Estimates &estimates, Nodes nodes, Itinerary itinerary) {
  std::vector<NodeIndex> needy(nodes.begin() + 1, nodes.end());
  // Those without a GPU have less to choose from.
  sortBy(needy, [&](NodeIndex node) { return !estimates.cluster.nodes[node].gpuSpeeds.empty(); });
  needy.push_back(0);
  std::erase_if(needy, [&](NodeIndex node) { return runsDealt(estimates, node); });

  std::vector<ActorIndex> left = statefulActors(estimates);
  for (NodeIndex node : needy) {
    auto actor = std::ranges::find(left, node, [&](ActorIndex each) { return itinerary[each]; });
    if (actor == left.end())
      actor = std::ranges::find_if(left, [&](auto each) { return estimates.allows(each, node); });
    if (actor == left.end())
      continue;
    itinerary[*actor] = node;
    left.erase(actor);
  }
  return itinerary;
}

Layout dealTurns(const Estimates &estimates, Nodes nodes, const Itinerary &base) {
  int left = turnsPerNode * static_cast<int>(nodes.size());
  Dealer dealer(estimates, nodes, base, left);
  const int leastTurns = estimates.cluster.usesAllNodes ? earlyVisits : 0;
  Layout layout;
  for (NodeIndex node : nodes)
    for (int turn = 0; turn < leastTurns && runsDealt(estimates, node); ++turn, --left)
      ++layout[dealer.dealTo(node)];
  for (; left > 0; --left)
    ++layout[dealer.dealTo(dealer.idlest())];
  return layout;
}

std::vector<Layout> cutTurns(const Estimates &estimates, Nodes nodes) {
  // The cut takes most of the time, so it is coarse, and refining evens it out.
  constexpr int cutTurnsPerNode = 3;
  if (!estimates.cluster.cut)
    return {};
  const Unrolling unrolling(estimates, cutTurnsPerNode * static_cast<int>(nodes.size()));
  std::vector<Layout> layouts;
  for (const auto &placed :
       placeParts(estimates.cluster.cut, unrolling.graph, Unrolling::home, nodes, estimates.powers))
    layouts.push_back(unrolling.layoutOf(placed, turnsPerNode / cutTurnsPerNode));
  return layouts;
}

} // namespace memcuda::scheduling
