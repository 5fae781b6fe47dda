#include "runtime/scheduling/spread/NodeShares.h"

#include "runtime/scheduling/spread/Nodes.h"

#include <cmath>

namespace memcuda::scheduling {
namespace {

using Visits = std::vector<Layout::const_iterator>;

/// `part` is that of the iterations in which it runs here.
Actor actorOn(const ClusterNode &node, const Actor &given, double part) {
  Actor actor = given;
  actor.cpuSeconds *= part / node.cpuSpeed;
  if (!canUseGpu(given, node)) {
    actor.gpuSeconds = never;
    return actor;
  }
  // One that is tied to a GPU takes that one's time, and a smaller part of the pool.
  const double pooled = pooledGpuSpeed(node);
  double speed = pooled;
  if (actor.staysHome || actor.isStateful)
    speed = node.gpuSpeeds[actor.staysHome ? 0 : *fastestGpu(node)];
  actor.gpuSeconds *= part / speed;
  actor.gpuShare *= speed / pooled;
  return actor;
}

/// A node's part as a pipeline of its own, in which other nodes look like the host's memory.
class Part {
public:
  Part(const Estimates &estimates, NodeIndex index, const Visits &visits)
      : index(index), localIndices(estimates.actorCount()) {
    const ClusterNode &node = estimates.cluster.nodes[index];
    flow.platform = {node.cores,
                     node.linkBytesPerSecond * std::max<size_t>(1, node.gpuSpeeds.size())};
    for (Layout::const_iterator visit : visits)
      turns += visit->second;
    for (ActorIndex actor = 0; actor < estimates.actorCount(); ++actor) {
      int count = 0;
      for (Layout::const_iterator visit : visits)
        count += visit->first[actor] == index ? visit->second : 0;
      if (count == 0)
        continue;
      localIndices[actor] = actors.size();
      actors.push_back(actor);
      flow.actors.push_back(actorOn(node, estimates.flow.actors[actor], count / turns));
    }
    for (const Edge &edge : estimates.flow.edges)
      addEdge(edge, visits);
  }

  /// Equal for parts so alike that one partition does for both.
  std::vector<double> signature() const {
    std::vector<double> numbers = {flow.platform.cores, flow.platform.bytesPerSecond};
    for (const Actor &actor : flow.actors)
      numbers.insert(numbers.end(), {actor.cpuSeconds, actor.gpuSeconds, actor.gpuShare});
    for (const Edge &edge : flow.edges)
      numbers.push_back(static_cast<double>(edge.bytes));
    constexpr double stepsPerDoubling = 4;
    for (double &number : numbers)
      number = std::round(stepsPerDoubling * std::log2(number));
    numbers.insert(numbers.end(), actors.begin(), actors.end());
    return numbers;
  }

  Dataflow flow;
  /// Their indices in the whole pipeline.
  std::vector<ActorIndex> actors;

private:
  void addEdge(const Edge &edge, const Visits &visits) {
    // How many turns have each writer and readers here.
    std::map<std::pair<std::optional<ActorIndex>, std::vector<ActorIndex>>, int> forms;
    for (Layout::const_iterator visit : visits) {
      std::optional<ActorIndex> writer;
      if (edge.from && visit->first[*edge.from] == index)
        writer = localIndices[*edge.from];
      std::vector<ActorIndex> readers;
      for (ActorIndex reader : edge.to)
        if (visit->first[reader] == index)
          readers.push_back(localIndices[reader]);
      if (writer && (edge.to.empty() || readers.size() < edge.to.size()))
        forms[{writer, {}}] += visit->second;
      if (!readers.empty())
        forms[{writer, std::move(readers)}] += visit->second;
    }
    for (const auto &[form, count] : forms)
      flow.edges.push_back({.bytes = std::llround(count / turns * edge.bytes),
                            .from = form.first,
                            .to = form.second});
  }

  const NodeIndex index;
  std::vector<ActorIndex> localIndices;
  double turns = 0;
};

Shares sharesOf(const Dataflow &flow, bool usesAllGpus) {
  Shares onGpu = allOnGpu(flow);
  if (onGpu == allOnCpu(flow))
    return onGpu;
  Shares shares = partition(flow).refined;
  if (!usesAllGpus)
    return shares;
  // An actor that takes turns on the GPUs reaches them all, and soonest if it has no other place.
  bool reachesAll = false;
  for (size_t index = 0; index < shares.size(); ++index) {
    const Actor &actor = flow.actors[index];
    shares[index] = std::floor(shares[index]);
    reachesAll = reachesAll || (shares[index] == 0 && !actor.isStateful && !actor.staysHome);
  }
  return reachesAll ? shares : onGpu;
}

} // namespace

std::vector<Shares> sharesOfNodes(const Estimates &estimates, const Layout &layout) {
  std::vector<Visits> visits(estimates.cluster.nodes.size());
  for (auto entry = layout.begin(); entry != layout.end(); ++entry)
    for (NodeIndex node : entry->first)
      if (visits[node].empty() || visits[node].back() != entry)
        visits[node].push_back(entry);

  std::vector<Shares> result(visits.size());
  std::map<std::vector<double>, Shares> known;
  for (NodeIndex node = 0; node < visits.size(); ++node) {
    if (visits[node].empty())
      continue;
    const Part part(estimates, node, visits[node]);
    auto [entry, isNew] = known.try_emplace(part.signature());
    if (isNew)
      entry->second = sharesOf(part.flow, estimates.cluster.usesAllGpus);
    result[node].assign(estimates.actorCount(), 1);
    for (size_t local = 0; local < part.actors.size(); ++local)
      result[node][part.actors[local]] = entry->second[local];
  }
  return result;
}

} // namespace memcuda::scheduling
