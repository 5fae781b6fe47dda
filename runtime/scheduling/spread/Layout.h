// The first level's result: the nodes of a round of iterations, in no order yet.
#pragma once

#include "runtime/scheduling/spread/Estimates.h"

#include <map>

namespace memcuda::scheduling {

/// A round has this many turns for each node, which sets how finely the work is divided.
inline constexpr int turnsPerNode = 24;

/// Each actor's node in one turn.
using Itinerary = std::vector<NodeIndex>;
/// How many turns take each itinerary. An actor that is not dealt has the same node in all.
using Layout = std::map<Itinerary, int>;

int turnsIn(const Layout &layout);
/// The first always counts.
size_t nodesIn(const Layout &layout);

/// The estimated loads of a layout, which follow small changes cheaply.
class Tally {
public:
  Tally(const Estimates &estimates, const Layout &layout);

  /// Takes turns away if `count` is negative. The figures are right once their sum is as before.
  void add(const Itinerary &itinerary, int count);
  /// Must follow a move of an actor that is not dealt.
  void updateCycle(const Itinerary &itinerary);

  double period();
  /// Close to the period, but it also falls when one of several busiest resources is relieved.
  double score();
  double loadOf(NodeIndex node);

private:
  struct OfNode {
    double sent = 0;
    double received = 0;
    int64_t messages = 0;
    /// Keeps an edge from counting twice.
    uint64_t mark = 0;
    bool isStale = false;
    double load = 0;
    double penalty = 0;
    double sending = 0;
  };

  void addEdge(const Edge &edge, const Itinerary &itinerary, int count);
  void touch(NodeIndex node);
  void refresh();
  double directing() const;
  double penaltyOf(double seconds) const;

  const Estimates &estimates;
  const int turns;
  std::vector<OfNode> nodes;
  /// By node, and then by actor.
  std::vector<int> counts;
  std::vector<NodeIndex> stale;
  uint64_t lastMark = 0;
  int64_t remoteLaunches = 0;
  int64_t messages = 0;
  double cycle = 0;
  /// Keeps the high powers of the loads in range.
  double scale = 1;
};

} // namespace memcuda::scheduling
