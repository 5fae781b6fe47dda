#include "runtime/scheduling/spread/Nodes.h"

namespace memcuda::scheduling {

std::vector<std::vector<NodeIndex>> placeParts(const Cutter &cut, const WeightedGraph &graph,
                                               uint32_t home, std::span<const NodeIndex> nodes,
                                               std::span<const double> powers) {
  std::vector<double> targets;
  for (NodeIndex node : nodes)
    targets.push_back(powers[node]);
  const std::vector<NodeIndex> parts = cut(graph, targets);
  if (parts.size() != graph.weights.size() || std::ranges::max(parts) >= nodes.size())
    return {};

  std::vector<NodeIndex> owners(nodes.begin(), nodes.end());
  auto place = [&] {
    std::vector<NodeIndex> placed(parts.size());
    std::ranges::transform(parts, placed.begin(), [&](NodeIndex part) { return owners[part]; });
    placed[home] = 0;
    return placed;
  };
  std::vector<std::vector<NodeIndex>> results = {place()};
  if (parts[home] != 0) {
    std::swap(owners[0], owners[parts[home]]);
    results.push_back(place());
  }
  return results;
}

} // namespace memcuda::scheduling
