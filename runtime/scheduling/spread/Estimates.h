// A pipeline on a cluster as the first level sees it, with each node's cores and GPUs as one pool.
#pragma once

#include "runtime/scheduling/Spread.h"

namespace memcuda::scheduling {

class Estimates {
public:
  Estimates(Dataflow given, const Cluster &cluster);

  size_t actorCount() const { return flow.actors.size(); }
  bool isPinned(ActorIndex actor) const { return flow.actors[actor].staysHome; }
  /// Whether its iterations may go to different nodes.
  bool isDealt(ActorIndex actor) const {
    return !isPinned(actor) && !flow.actors[actor].isStateful;
  }
  bool allows(ActorIndex actor, NodeIndex node) const {
    return costs[node * actorCount() + actor].isAllowed;
  }

  /// The seconds of a node's cores and GPUs, and of its dispatcher, if it runs each actor `counts`
  /// times. The first is too low rather than too high, since it splits the work at will.
  /// The cores have `cores` seconds of other work besides.
  double workOf(NodeIndex node, std::span<const int> counts, double cores = 0) const;
  double dispatchingOf(NodeIndex node, std::span<const int> counts) const;

  /// Here stages stay home, as do actors that can run nowhere, and all on a cycle are stateful.
  const Dataflow flow;
  const Cluster &cluster;
  /// For each actor: its seconds if the whole cluster shared it.
  std::vector<double> weights;
  /// For each node: the weight that it gets through in a second.
  std::vector<double> powers;
  /// The nodes that can help, in the order in which they are taken.
  std::vector<NodeIndex> order;
  /// How many times an actor reads from the iteration before.
  size_t carriedReads = 0;

private:
  struct Cost {
    bool isAllowed = false;
    double onCores = never;
    double onGpus = never;
    /// The least time from one iteration to the next, were it alone.
    double pace = never;
    double dispatching = 0;
  };

  static Cost costOf(const Actor &actor, const ClusterNode &node);
  void weigh();

  /// By node, and then by actor.
  std::vector<Cost> costs;
  /// Those that lose least by leaving a GPU come first.
  std::vector<ActorIndex> fittestForCores;
};

} // namespace memcuda::scheduling
