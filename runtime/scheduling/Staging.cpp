// Turns a partition into a software pipeline.
#include "runtime/scheduling/Dataflow.h"
#include "runtime/scheduling/Overheads.h"

#include <algorithm>
#include <map>

namespace memcuda::scheduling {
namespace {

/// Kernels in one stage run one after another. Those that leave room for other iterations' get
/// stages of their own, if the GPU would otherwise set the pace.
std::vector<bool> findKernelsApart(const Dataflow &flow, const Shares &shares) {
  double inSequence = 0;
  for (size_t index = 0; index < shares.size(); ++index)
    inSequence += shares[index] < 1 ? (1 - shares[index]) * flow.actors[index].gpuSeconds : 0;
  bool setsPace = inSequence > loadsOf(flow, shares).period() + 2 * roundTrip;
  std::vector<bool> apart;
  apart.reserve(flow.actors.size());
  for (const Actor &actor : flow.actors)
    apart.push_back(setsPace && actor.gpuShare <= 0.5 && actor.gpuSeconds > roundTrip);
  return apart;
}

/// The stages in which some bytes are in use.
struct Lifetime {
  unsigned first = UINT32_MAX;
  unsigned last = 0;
  bool touchesHost = false;
};

} // namespace

Staging assignStages(const Dataflow &flow, const Shares &shares) {
  Staging staging = {.stages = std::vector<unsigned>(flow.actors.size())};
  const std::vector<bool> apart = findKernelsApart(flow, shares);
  auto gapBetween = [&](ActorIndex from, ActorIndex to) -> unsigned {
    if (shares[from] != shares[to])
      return 2;
    return shares[to] > 0 || apart[from] || apart[to] ? 1 : 0;
  };
  std::vector<std::vector<const Edge *>> inputs(flow.actors.size());
  for (const Edge &edge : flow.edges)
    for (ActorIndex reader : edge.to)
      inputs[reader].push_back(&edge);
  for (ActorIndex actor = 0; actor < flow.actors.size(); ++actor) {
    unsigned &stage = staging.stages[actor];
    for (const Edge *edge : inputs[actor]) {
      if (!edge->from)
        stage = std::max(stage, shares[actor] < 1 ? 1U : 0U);
      else if (*edge->from < actor)
        stage = std::max(stage, staging.stages[*edge->from] + gapBetween(*edge->from, actor));
    }
    staging.depth = std::max(staging.depth, stage + 1);
  }

  std::map<std::string, Lifetime> lifetimes;
  for (const Edge &edge : flow.edges) {
    Lifetime &lifetime = lifetimes[edge.name];
    lifetime.touchesHost = lifetime.touchesHost || !edge.from || edge.to.empty();
    std::vector<ActorIndex> users = edge.to;
    if (edge.from)
      users.push_back(*edge.from);
    for (ActorIndex user : users) {
      lifetime.first = std::min(lifetime.first, staging.stages[user]);
      lifetime.last = std::max(lifetime.last, staging.stages[user]);
      lifetime.touchesHost = lifetime.touchesHost || shares[user] > 0;
    }
    if (edge.from && edge.to.empty() && shares[*edge.from] < 1)
      staging.depth = std::max(staging.depth, staging.stages[*edge.from] + 2);
  }
  for (const Edge &edge : flow.edges) {
    const Lifetime &lifetime = lifetimes[edge.name];
    bool isUsed = lifetime.first <= lifetime.last;
    staging.copies.push_back(edge.isBuffer && isUsed ? lifetime.last - lifetime.first + 1 : 1);
    staging.touchesHost.push_back(lifetime.touchesHost);
  }
  return staging;
}

} // namespace memcuda::scheduling
