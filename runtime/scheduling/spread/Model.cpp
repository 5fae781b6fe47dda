// What a Spread asks of each resource of a cluster.
#include "runtime/scheduling/Overheads.h"
#include "runtime/scheduling/spread/Nodes.h"
#include "runtime/scheduling/spread/Routes.h"

#include <utility>

namespace memcuda::scheduling {
namespace {

class Model {
public:
  Model(const Dataflow &flow, const Cluster &cluster, const Spread &spread)
      : flow(flow), cluster(cluster), spread(spread) {
    loads.nodes.resize(cluster.nodes.size());
    for (const ClusterNode &node : cluster.nodes)
      gpus.emplace_back(node.gpuSpeeds.size());
  }

  ClusterLoads run() {
    std::vector<Place> firstPlaces;
    for (ActorIndex actor = 0; actor < flow.actors.size(); ++actor) {
      addActor(actor);
      firstPlaces.push_back(spread.placeOf(actor, 0));
    }
    for (const Edge &edge : flow.edges)
      addEdge(edge);
    loads.cycle = longestCycle(flow, cluster, firstPlaces);

    for (size_t node = 0; node < gpus.size(); ++node)
      for (const OfGpu &gpu : gpus[node]) {
        Loads &own = loads.nodes[node].own;
        own.gpu = std::max(own.gpu, gpu.busy);
        own.up = std::max(own.up, gpu.up);
        own.down = std::max(own.down, gpu.down);
      }
    return std::move(loads);
  }

private:
  struct OfGpu {
    double busy = 0;
    double up = 0;
    double down = 0;
    /// One actor's iterations follow each other on a GPU, however little of it they fill.
    ActorIndex lastActor = 0;
    double ofLastActor = 0;
  };

  OfGpu &gpuAt(Place place) { return gpus[place.node][*place.gpu]; }

  void addActor(ActorIndex index) {
    const Actor &actor = flow.actors[index];
    const std::vector<Place> &turns = spread.turns[index];
    const double part = 1.0 / turns.size();
    double inSequence = 0;
    for (size_t turn = 0; turn < turns.size(); ++turn) {
      const Place place = turns[turn];
      const ClusterNode &node = cluster.nodes[place.node];
      Loads &own = loads.nodes[place.node].own;
      inSequence += part * latencyOf(actor, node, place.gpu);
      if (actor.isStateful || actor.isStage)
        own.serial = std::max(own.serial, inSequence);
      if (place.node != 0)
        loads.directing += part * perRemoteLaunch;
      if (place.gpu) {
        addKernel(index, place, part);
        bool joinsRun = index > 0 && spread.placeOf(index - 1, turn) == place;
        own.dispatcher += part * (joinsRun ? perKernel : perKernel + perGpuRun);
      } else {
        own.cpu += part * loadOnCores(actor, node);
        own.dispatcher += part * (actor.isStage ? perStage : perLaunchOnCpu(actor.cpuSeconds));
      }
    }
  }

  void addKernel(ActorIndex index, Place place, double part) {
    const Actor &actor = flow.actors[index];
    const ClusterNode &node = cluster.nodes[place.node];
    OfGpu &gpu = gpuAt(place);
    gpu.busy += part * loadOnGpus(actor, node.gpuSpeeds[*place.gpu]);
    if (std::exchange(gpu.lastActor, index) != index)
      gpu.ofLastActor = 0;
    gpu.ofLastActor += part * latencyOf(actor, node, place.gpu);
    double &serial = loads.nodes[place.node].own.serial;
    serial = std::max(serial, gpu.ofLastActor);
  }

  void addEdge(const Edge &edge) {
    const uint64_t turns = turnsOf(edge, spread);
    const double part = 1.0 / turns;
    std::vector<Place> targets;
    for (uint64_t turn = 0; turn < turns; ++turn) {
      const Place source = sourceOf(edge, spread, turn);
      findTargets(edge, spread, turn, targets);
      bool comesDown = false;
      for (auto target = targets.begin(); target != targets.end(); ++target) {
        const Route route(cluster, edge.bytes, source, *target);
        if (route.down && !std::exchange(comesDown, true)) {
          gpuAt(source).down += part * *route.down;
          loads.nodes[source.node].own.dispatcher += part * perTransfer;
        }
        if (route.network &&
            std::ranges::find(targets.begin(), target, target->node, &Place::node) == target)
          addMessage(edge, source.node, target->node, part);
        if (route.up) {
          gpuAt(*target).up += part * *route.up;
          loads.nodes[target->node].own.dispatcher += part * perTransfer;
          if (source.gpu && !route.down)
            gpuAt(source).down += part * *route.up;
        }
      }
    }
  }

  void addMessage(const Edge &edge, NodeIndex from, NodeIndex to, double part) {
    loads.nodes[from].sending += part * edge.bytes / cluster.nodes[from].networkBytesPerSecond;
    loads.nodes[to].receiving += part * edge.bytes / cluster.nodes[to].networkBytesPerSecond;
    loads.directing += part * perMessage;
    for (NodeIndex end : {from, to})
      loads.nodes[end].own.cpu +=
          part * coreSecondsOfMessages(1, edge.bytes) / cluster.nodes[end].cores;
  }

  const Dataflow &flow;
  const Cluster &cluster;
  const Spread &spread;
  ClusterLoads loads;
  std::vector<std::vector<OfGpu>> gpus;
};

} // namespace

double ClusterLoads::period() const {
  double longest = nodes.empty() ? cycle : std::max(cycle, firstThread());
  for (const OfNode &node : nodes)
    longest = std::max({longest, node.own.period(), node.sending, node.receiving});
  return longest;
}

ClusterLoads loadsOf(const Dataflow &flow, const Cluster &cluster, const Spread &spread) {
  return Model(flow, cluster, spread).run();
}

} // namespace memcuda::scheduling
