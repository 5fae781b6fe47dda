// The ways that an edge's bytes take under a Spread.
#pragma once

#include "runtime/scheduling/Spread.h"

namespace memcuda::scheduling {

/// Whether `reader` gets what the iteration before its own wrote.
inline bool isCarried(const Edge &edge, ActorIndex reader) {
  return edge.from && reader <= *edge.from;
}

/// After how many iterations the places of its writer and readers repeat. It may be cut short.
uint64_t turnsOf(const Edge &edge, const Spread &spread);

/// The first node's cores stand for the host's memory.
Place sourceOf(const Edge &edge, const Spread &spread, uint64_t turn);
/// The places other than the source that need what this turn wrote, each once.
void findTargets(const Edge &edge, const Spread &spread, uint64_t turn,
                 std::vector<Place> &targets);

/// The seconds of each step from one place to another. Those not taken are nothing.
struct Route {
  Route(const Cluster &cluster, int64_t bytes, Place from, Place to);

  double seconds() const { return down.value_or(0) + network.value_or(0) + up.value_or(0); }

  std::optional<double> down;
  std::optional<double> network;
  /// Also from one of a node's GPUs to another.
  std::optional<double> up;
};

/// The longest way from an actor to itself in the next iteration.
double longestCycle(const Dataflow &flow, const Cluster &cluster, std::span<const Place> places);

} // namespace memcuda::scheduling
