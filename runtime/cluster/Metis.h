// Cuts graphs with METIS. Its library is loaded on first use, since many machines lack it.
#pragma once

#include "runtime/scheduling/Spread.h"

namespace memcuda::cluster {

bool hasMetis();

/// A scheduling::Cutter. The same graph always gives the same parts. Empty without the library, or
/// if there are too few vertices for the parts.
std::vector<scheduling::NodeIndex> cutWithMetis(const scheduling::WeightedGraph &graph,
                                                std::span<const double> powers);

} // namespace memcuda::cluster
