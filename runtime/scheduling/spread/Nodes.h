// What an Actor or a Job takes on a node, and how many nodes are worth using.
#pragma once

#include "runtime/scheduling/Spread.h"
#include "runtime/scheduling/spread/Sorting.h"

#include <algorithm>
#include <numeric>

namespace memcuda::scheduling {

/// Fewer nodes or GPUs are preferred while they take at most this much longer.
inline constexpr double toleranceForFewer = 1.05;
/// Work leaves the first node only for this gain, since the estimates are rough.
inline constexpr double gainForLeaving = 1.1;

inline double pooledGpuSpeed(const ClusterNode &node) {
  return std::accumulate(node.gpuSpeeds.begin(), node.gpuSpeeds.end(), 0.0);
}

/// The first of them. Nothing if it has none.
inline std::optional<unsigned> fastestGpu(const ClusterNode &node) {
  if (node.gpuSpeeds.empty())
    return std::nullopt;
  return std::ranges::max_element(node.gpuSpeeds) - node.gpuSpeeds.begin();
}

template <class Work> bool canUseGpu(const Work &work, const ClusterNode &node) {
  return work.gpuSeconds < never && !node.gpuSpeeds.empty();
}

template <class Work> bool canRun(const Work &work, const ClusterNode &node) {
  return work.cpuSeconds < never || canUseGpu(work, node);
}

/// From its start to its end, on a GPU or else on the cores.
template <class Work>
double latencyOf(const Work &work, const ClusterNode &node, std::optional<unsigned> gpu) {
  if (gpu)
    return work.gpuSeconds / node.gpuSpeeds[*gpu];
  return work.cpuSeconds / node.cpuSpeed / std::min(work.cpuWidth, node.cores);
}

/// The device on which it ends soonest.
template <class Work>
std::optional<unsigned> quickestDevice(const Work &work, const ClusterNode &node) {
  std::optional<unsigned> gpu = fastestGpu(node);
  if (gpu && work.staysHome)
    gpu = 0;
  return latencyOf(work, node, gpu) < latencyOf(work, node, std::nullopt) ? gpu : std::nullopt;
}

/// For how long it would keep all the cores busy.
template <class Work> double loadOnCores(const Work &work, const ClusterNode &node) {
  return work.cpuSeconds / (node.cores * node.cpuSpeed);
}

/// The same for GPUs whose speeds add up to `speed`.
template <class Work> double loadOnGpus(const Work &work, double speed) {
  return work.gpuSeconds < never && speed > 0 ? work.gpuSeconds * work.gpuShare / speed : never;
}

inline double messageSeconds(double bytes, const ClusterNode &from, const ClusterNode &to) {
  return std::max(from.latency, to.latency) +
         bytes / std::min(from.networkBytesPerSecond, to.networkBytesPerSecond);
}

/// The first node, and then the others from the strongest down. Those without power are left out.
inline std::vector<NodeIndex> strongestFirst(std::span<const double> powers) {
  std::vector<NodeIndex> order = {0};
  for (NodeIndex node = 1; node < powers.size(); ++node)
    if (powers[node] > 0)
      order.push_back(node);
  sortBy(order, [&](NodeIndex node) { return node == 0 ? -never : -powers[node]; });
  return order;
}

/// A Cutter cannot pin a vertex to the first node. So its parts go to `nodes` as they are, and also
/// with the part that holds `home` changing places with the first. Empty if it has failed.
std::vector<std::vector<NodeIndex>> placeParts(const Cutter &cut, const WeightedGraph &graph,
                                               uint32_t home, std::span<const NodeIndex> nodes,
                                               std::span<const double> powers);

} // namespace memcuda::scheduling
