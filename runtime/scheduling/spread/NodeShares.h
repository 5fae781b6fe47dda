// Applies the partition of one machine to each node's part of a layout.
#pragma once

#include "runtime/scheduling/spread/Layout.h"

namespace memcuda::scheduling {

/// For each node, the part of each actor's turns there that its cores run. Its GPUs count as one.
/// Empty for a node without work.
std::vector<Shares> sharesOfNodes(const Estimates &estimates, const Layout &layout);

} // namespace memcuda::scheduling
