// Pipelines and clusters for the tests of a Spread.
#pragma once

#include "runtime/scheduling/Dice.h"
#include "runtime/scheduling/Spread.h"

#ifdef MEMCUDA_HAS_METIS
#include "runtime/cluster/Metis.h"
#endif

#include <cmath>

namespace memcuda::scheduling::clusters {

inline constexpr double ms = 1e-3;
inline constexpr int64_t megabyte = 1'000'000;

/// Its time is that of four cores.
inline Actor onCores(double milliseconds) {
  return {.cpuSeconds = 4 * milliseconds * ms, .cpuWidth = 64};
}

inline Actor onGpu(double milliseconds) { return {.gpuSeconds = milliseconds * ms}; }

inline Actor stateful(Actor actor) {
  actor.isStateful = true;
  return actor;
}

/// Between a source and a sink.
inline Dataflow chain(std::vector<Actor> kernels, int64_t bytes = 1000) {
  const Actor stage = {.isStage = true, .isStateful = true, .cpuSeconds = 0.01 * ms};
  Dataflow flow = {.actors = std::move(kernels)};
  flow.actors.insert(flow.actors.begin(), stage);
  flow.actors.push_back(stage);
  for (ActorIndex actor = 0; actor + 1 < flow.actors.size(); ++actor)
    flow.edges.push_back({"edge " + std::to_string(actor), bytes, actor, {actor + 1}, true});
  return flow;
}

/// Nodes of four cores, on a network that moves a megabyte in a millisecond.
inline Cluster alike(size_t nodes, size_t gpus = 0) {
  Cluster cluster;
  cluster.nodes.assign(
      nodes, {.cores = 4, .gpuSpeeds = std::vector(gpus, 1.0), .networkBytesPerSecond = 1e9});
#ifdef MEMCUDA_HAS_METIS
  cluster.cut = cluster::cutWithMetis;
#endif
  return cluster;
}

inline double between(Dice &dice, double low, double high) {
  return low * std::pow(high / low, dice.fraction());
}

/// The first node has a GPU, so that every actor can run.
inline Cluster randomCluster(Dice &dice) {
  Cluster cluster = alike(dice.between(1, 6));
  const double rate = between(dice, 1e8, 1e10);
  for (ClusterNode &node : cluster.nodes) {
    node = {.cores = 1.0 * dice.between(1, 16),
            .cpuSpeed = between(dice, 0.5, 2),
            .networkBytesPerSecond = rate};
    for (uint32_t gpu = dice.between(&node == cluster.nodes.data() ? 1 : 0, 3); gpu > 0; --gpu)
      node.gpuSpeeds.push_back(between(dice, 0.5, 2));
  }
  return cluster;
}

/// A chain with some edges that skip actors, and some to and from the host's memory.
inline Dataflow randomFlow(Dice &dice, uint32_t kernels) {
  std::vector<Actor> actors(kernels);
  for (Actor &actor : actors) {
    const double seconds = between(dice, 0.05 * ms, 10 * ms);
    actor = {.isStateful = dice.percent(15),
             .cpuSeconds = dice.percent(85) ? seconds * between(dice, 2, 60) : never,
             .cpuWidth = dice.percent(80) ? 64.0 : 1.0,
             .staysHome = dice.percent(5)};
    if (actor.cpuSeconds == never || dice.percent(85))
      actor.gpuSeconds = seconds;
  }
  Dataflow flow = chain(std::move(actors));
  for (Edge &edge : flow.edges) {
    edge.bytes = std::llround(between(dice, 100, 4 * megabyte));
    if (*edge.from < kernels && dice.percent(20))
      edge.to.push_back(dice.between(*edge.from + 2, kernels + 1));
  }
  if (dice.percent(30))
    flow.edges.push_back({"inputs", megabyte / 10, {}, {dice.between(1, kernels)}});
  if (dice.percent(30))
    flow.edges.push_back({"results", megabyte / 10, dice.between(1, kernels)});
  return flow;
}

inline double periodOf(const Dataflow &flow, const Cluster &cluster) {
  return loadsOf(flow, cluster, spreadPipeline(flow, cluster)).period();
}

} // namespace memcuda::scheduling::clusters
