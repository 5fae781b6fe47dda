// The ways to divide a pipeline among some of the nodes, of which the first comes first.
#pragma once

#include "runtime/scheduling/spread/Layout.h"

namespace memcuda::scheduling {

using Nodes = std::span<const NodeIndex>;

/// With `usesAllNodes`, a round begins with this many turns of each node.
inline constexpr int earlyVisits = 3;

/// All is on the first node that can run it.
Itinerary allAtHome(const Estimates &estimates);
/// Stateful actors go, the heaviest first, where they end soonest.
Itinerary statefulApart(const Estimates &estimates, Nodes nodes);
/// Each node has a stretch of the actors, in proportion to its power.
Itinerary inStretches(const Estimates &estimates, Nodes nodes);
/// Moves stateful actors to the nodes that no dealt actor can use, as far as they go.
Itinerary reachingAll(const Estimates &estimates, Nodes nodes, Itinerary itinerary);

/// The stateless actors of each turn go to the node with the least to do, and the others stay as in
/// `base`. With `usesAllNodes`, each node that can gets its early turns.
Layout dealTurns(const Estimates &estimates, Nodes nodes, const Itinerary &base);
/// What the cluster's Cutter makes of several iterations.
std::vector<Layout> cutTurns(const Estimates &estimates, Nodes nodes);

/// Moves actors and turns while that lowers the score.
Layout refine(const Estimates &estimates, Nodes nodes, Layout layout);

} // namespace memcuda::scheduling
