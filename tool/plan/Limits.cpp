#include "tool/plan/Limits.h"

#include "runtime/scheduling/spread/Nodes.h"
#include "tool/plan/JsonFile.h"

#include <set>

namespace memcuda::plan {
namespace {

using namespace scheduling;

struct Resource {
  double seconds;
  std::string name;
  /// Whether more nodes would share its load.
  bool scales = false;
};

std::vector<Resource> resourcesOf(const Dataflow &flow, const Cluster &cluster,
                                  const Spread &spread) {
  const ClusterLoads loads = loadsOf(flow, cluster, spread);
  std::vector<Resource> resources;
  for (ActorIndex index = 0; index < flow.actors.size(); ++index) {
    const Actor &actor = flow.actors[index];
    const Place place = spread.placeOf(index, 0);
    if (actor.isStateful)
      resources.push_back(
          {latencyOf(actor, cluster.nodes[place.node], place.gpu),
           (actor.isStage ? "the stage " : "the stateful ") + inQuotes(actor.name)});
  }
  resources.push_back({loads.cycle, "a cycle of actors"});
  resources.push_back({loads.firstThread(),
                       loads.directing > 0 ? "node 0 directing the others" : "starting the work"});
  for (size_t index = 0; index < loads.nodes.size(); ++index) {
    const auto &[own, sending, receiving] = loads.nodes[index];
    const std::string node = "node " + std::to_string(index);
    resources.insert(resources.end(), {{sending, "the network out of " + node},
                                       {receiving, "the network into " + node},
                                       {own.cpu, "the cores", true},
                                       {own.gpu, "the GPUs", true},
                                       {own.up, "uploads", true},
                                       {own.down, "downloads", true},
                                       {own.dispatcher, "starting the work", true}});
  }
  // What is left of `serial` is a kernel that does not fill its GPU.
  for (const ClusterLoads::OfNode &node : loads.nodes)
    resources.push_back({node.own.serial, "the GPUs", true});
  return resources;
}

} // namespace

std::string limitOf(const Dataflow &flow, const Cluster &cluster, const Spread &spread) {
  const std::vector<Resource> resources = resourcesOf(flow, cluster, spread);
  constexpr double againstRounding = 1 + 1e-9;
  constexpr double nearEnough = 1.15;
  const double favour = nodesUsed(spread) < cluster.nodes.size() ? nearEnough : againstRounding;
  auto urgency = [&](const Resource &each) { return each.seconds * (each.scales ? 1 : favour); };
  return std::ranges::max_element(resources, {}, urgency)->name;
}

size_t nodesUsed(const Spread &spread) {
  std::set<NodeIndex> used = {0};
  for (const std::vector<Place> &turns : spread.turns)
    for (Place place : turns)
      used.insert(place.node);
  return used.size();
}

} // namespace memcuda::plan
