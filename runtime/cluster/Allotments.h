// Shares a host's cores and GPUs among the ranks on it. It is pure.
#pragma once

#include "runtime/cluster/Messages.h"

namespace memcuda::cluster {

/// For each rank.
std::vector<Allotment> allot(std::span<const Hello> ranks);

} // namespace memcuda::cluster
