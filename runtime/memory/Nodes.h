// Which NUMA node memory comes from.
#pragma once

#include <cstddef>
#include <span>

namespace memcuda {

/// Pages of `memory` that are touched later come from `node` while that has any. It does nothing if
/// the user has given the thread a policy, as `numactl` does, or if there is no such node.
void preferNode(std::span<std::byte> memory, unsigned node);

} // namespace memcuda
