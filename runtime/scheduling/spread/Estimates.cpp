#include "runtime/scheduling/spread/Estimates.h"

#include "runtime/scheduling/Overheads.h"
#include "runtime/scheduling/spread/Nodes.h"
#include "runtime/scheduling/spread/Routes.h"

namespace memcuda::scheduling {
namespace {

/// Nothing is free, so that rates stay finite and even empty actors can be dealt evenly.
constexpr double leastSeconds = 1e-9;

Dataflow normalised(Dataflow flow, const Cluster &cluster) {
  for (Actor &actor : flow.actors) {
    actor.staysHome = actor.staysHome || actor.isStage;
    actor.isStateful = actor.isStateful || actor.isStage;
    auto isAble = [&](const ClusterNode &node) { return canRun(actor, node); };
    if (actor.staysHome ? !isAble(cluster.nodes[0]) : std::ranges::none_of(cluster.nodes, isAble)) {
      actor.staysHome = true;
      actor.cpuSeconds = 0;
    }
    actor.cpuSeconds = std::max(actor.cpuSeconds, leastSeconds);
    actor.gpuSeconds = std::max(actor.gpuSeconds, leastSeconds);
    actor.gpuShare = std::max(actor.gpuShare, leastSeconds / actor.gpuSeconds);
  }
  for (const Edge &edge : flow.edges)
    for (ActorIndex reader : edge.to)
      for (ActorIndex onCycle = reader; isCarried(edge, onCycle); ++onCycle)
        flow.actors[onCycle].isStateful = true;
  return flow;
}

} // namespace

Estimates::Estimates(Dataflow given, const Cluster &cluster)
    : flow(normalised(std::move(given), cluster)), cluster(cluster), fittestForCores(actorCount()) {
  for (const ClusterNode &node : cluster.nodes)
    for (const Actor &actor : flow.actors) {
      Cost &cost = costs.emplace_back(costOf(actor, node));
      cost.isAllowed = actor.staysHome ? &node == cluster.nodes.data() : canRun(actor, node);
    }
  for (const Edge &edge : flow.edges)
    for (ActorIndex reader : edge.to)
      carriedReads += isCarried(edge, reader) ? 1 : 0;
  std::iota(fittestForCores.begin(), fittestForCores.end(), 0);
  sortBy(fittestForCores, [&](ActorIndex actor) {
    return flow.actors[actor].cpuSeconds / loadOnGpus(flow.actors[actor], 1);
  });
  weigh();
  order = strongestFirst(powers);
}

Estimates::Cost Estimates::costOf(const Actor &actor, const ClusterNode &node) {
  const std::optional<unsigned> device = quickestDevice(actor, node);
  Cost cost = {.onCores = loadOnCores(actor, node),
               .onGpus = loadOnGpus(actor, pooledGpuSpeed(node))};
  if (actor.isStateful) {
    cost.pace = latencyOf(actor, node, device);
  } else {
    double speed = actor.staysHome && device ? node.gpuSpeeds[0] : pooledGpuSpeed(node);
    cost.pace = 1 / (1 / cost.onCores + speed / actor.gpuSeconds);
  }
  // Some kernels begin a run on the GPU, and some join one.
  if (device)
    cost.dispatching = perKernel + perGpuRun / 2;
  else
    cost.dispatching = actor.isStage ? perStage : perLaunchOnCpu(actor.cpuSeconds);
  return cost;
}

void Estimates::weigh() {
  const size_t nodes = cluster.nodes.size();
  for (ActorIndex actor = 0; actor < actorCount(); ++actor) {
    double rate = 0;
    for (NodeIndex node = 0; node < nodes; ++node) {
      const Cost &cost = costs[node * actorCount() + actor];
      rate += 1 / cost.onCores + 1 / cost.onGpus;
    }
    weights.push_back(1 / rate);
  }
  std::vector<int> counts(actorCount());
  for (NodeIndex node = 0; node < nodes; ++node) {
    double weight = 0;
    for (ActorIndex actor = 0; actor < actorCount(); ++actor) {
      counts[actor] = allows(actor, node) && !isPinned(actor) ? 1 : 0;
      weight += counts[actor] * weights[actor];
    }
    powers.push_back(weight > 0 ? weight / workOf(node, counts) : 0);
  }
}

double Estimates::workOf(NodeIndex node, std::span<const int> counts, double cores) const {
  const Cost *ofNode = &costs[node * actorCount()];
  double gpus = 0;
  double slowest = 0;
  for (ActorIndex actor = 0; actor < actorCount(); ++actor) {
    if (counts[actor] == 0)
      continue;
    const Cost &cost = ofNode[actor];
    if (cost.onGpus < never)
      gpus += counts[actor] * cost.onGpus;
    else
      cores += counts[actor] * cost.onCores;
    slowest = std::max(slowest, counts[actor] * cost.pace);
  }
  // The cores take work from the GPUs until both are even.
  for (ActorIndex actor : fittestForCores) {
    const Cost &cost = ofNode[actor];
    if (gpus <= cores)
      break;
    if (counts[actor] == 0 || cost.onCores == never || cost.onGpus == never)
      continue;
    double moved = std::min<double>(counts[actor], (gpus - cores) / (cost.onCores + cost.onGpus));
    // The second level moves no less than this.
    if (moved * (flow.actors[actor].isStateful ? 1 : shareSteps) < counts[actor])
      continue;
    cores += moved * cost.onCores;
    gpus -= moved * cost.onGpus;
  }
  return std::max({cores, gpus, slowest});
}

double Estimates::dispatchingOf(NodeIndex node, std::span<const int> counts) const {
  double seconds = 0;
  for (ActorIndex actor = 0; actor < actorCount(); ++actor)
    seconds += counts[actor] * costs[node * actorCount() + actor].dispatching;
  return seconds;
}

} // namespace memcuda::scheduling
