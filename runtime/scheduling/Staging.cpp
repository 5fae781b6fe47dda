// Turns a partition into a software pipeline.
#include "runtime/scheduling/Dataflow.h"

#include <algorithm>
#include <map>

namespace memcuda::scheduling {
namespace {

/// Such a kernel leaves room for other iterations' kernels, and for long enough to matter.
bool isNarrow(const Actor &actor) {
  constexpr double noticeable = 20e-6;
  return actor.gpuShare <= 0.5 && actor.gpuSeconds > noticeable;
}

unsigned gapBetween(const Dataflow &flow, const Shares &shares, ActorIndex from, ActorIndex to) {
  if (shares[from] != shares[to])
    return 2;
  return shares[to] > 0 || isNarrow(flow.actors[from]) || isNarrow(flow.actors[to]) ? 1 : 0;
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
        stage = std::max(stage, staging.stages[*edge->from] +
                                    gapBetween(flow, shares, *edge->from, actor));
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
