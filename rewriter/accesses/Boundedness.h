#pragma once

#include "rewriter/accesses/Conditions.h"

namespace memcuda {

/// Whether, wherever `guard` holds, `offset` has limits that follow from the launch's arguments
/// and shape. The limits of a wide integer type do not count. The runtime finds the limits, so a
/// wrong answer here costs a warning or a slower route, never a wrong footprint.
bool isBounded(NodeId offset, Condition guard, const Nodes &nodes, Conditions &conditions,
               const std::vector<abi::Loop> &loops);

} // namespace memcuda
