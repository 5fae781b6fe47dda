// Names what keeps a pipeline on a cluster from going faster.
#pragma once

#include "runtime/scheduling/Spread.h"

namespace memcuda::plan {

/// The busiest resource. Where nodes are left idle, one that more nodes would not relieve is named
/// even if it is a little less busy, since it is the reason.
std::string limitOf(const scheduling::Dataflow &flow, const scheduling::Cluster &cluster,
                    const scheduling::Spread &spread);

/// The first always counts.
size_t nodesUsed(const scheduling::Spread &spread);

} // namespace memcuda::plan
