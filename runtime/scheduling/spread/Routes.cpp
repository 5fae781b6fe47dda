#include "runtime/scheduling/spread/Routes.h"

#include "runtime/scheduling/spread/Nodes.h"

namespace memcuda::scheduling {

uint64_t turnsOf(const Edge &edge, const Spread &spread) {
  constexpr uint64_t most = 1 << 20;
  uint64_t turns = edge.from ? spread.turns[*edge.from].size() : 1;
  for (ActorIndex reader : edge.to)
    turns = std::min(most, std::lcm<uint64_t>(turns, spread.turns[reader].size()));
  return turns;
}

Place sourceOf(const Edge &edge, const Spread &spread, uint64_t turn) {
  return edge.from ? spread.placeOf(*edge.from, turn) : Place{};
}

void findTargets(const Edge &edge, const Spread &spread, uint64_t turn,
                 std::vector<Place> &targets) {
  const Place source = sourceOf(edge, spread, turn);
  targets.clear();
  auto add = [&](Place place) {
    if (place != source && std::ranges::find(targets, place) == targets.end())
      targets.push_back(place);
  };
  if (edge.to.empty())
    add({});
  for (ActorIndex reader : edge.to)
    add(spread.placeOf(reader, isCarried(edge, reader) ? turn + 1 : turn));
}

Route::Route(const Cluster &cluster, int64_t bytes, Place from, Place to) {
  if (from == to)
    return;
  const ClusterNode &source = cluster.nodes[from.node];
  const ClusterNode &target = cluster.nodes[to.node];
  if (from.gpu && (from.node != to.node || !to.gpu))
    down = bytes / source.linkBytesPerSecond;
  if (from.node != to.node)
    network = messageSeconds(bytes, source, target);
  if (to.gpu)
    up = bytes / target.linkBytesPerSecond;
}

namespace {

/// For each actor, how long after the start of `first` it ends. Negative if it does not wait.
std::vector<double> endsAfter(ActorIndex first, const Dataflow &flow, const Cluster &cluster,
                              std::span<const Place> places, std::span<const Edge *const> edges) {
  auto latency = [&](ActorIndex actor) {
    return latencyOf(flow.actors[actor], cluster.nodes[places[actor].node], places[actor].gpu);
  };
  std::vector<double> ends(flow.actors.size(), -1);
  ends[first] = latency(first);
  for (const Edge *edge : edges)
    for (ActorIndex reader : edge->to)
      if (ends[*edge->from] >= 0 && !isCarried(*edge, reader)) {
        const Route route(cluster, edge->bytes, places[*edge->from], places[reader]);
        ends[reader] =
            std::max(ends[reader], ends[*edge->from] + route.seconds() + latency(reader));
      }
  return ends;
}

} // namespace

double longestCycle(const Dataflow &flow, const Cluster &cluster, std::span<const Place> places) {
  std::vector<const Edge *> byWriter;
  for (const Edge &edge : flow.edges)
    if (edge.from)
      byWriter.push_back(&edge);
  std::ranges::sort(byWriter, {}, [](const Edge *edge) { return *edge->from; });

  double longest = 0;
  for (const Edge *edge : byWriter)
    for (ActorIndex reader : edge->to) {
      if (!isCarried(*edge, reader))
        continue;
      const Route back(cluster, edge->bytes, places[*edge->from], places[reader]);
      if (double end = endsAfter(reader, flow, cluster, places, byWriter)[*edge->from]; end >= 0)
        longest = std::max(longest, end + back.seconds());
    }
  return longest;
}

} // namespace memcuda::scheduling
