// Other processes' kernels on a GPU, as NVIDIA's management library sees them.
#pragma once

#include "runtime/sharing/Claim.h"

#include <map>
#include <optional>

namespace memcuda::sharing {

/// The part of a GPU's time that each process has had.
using BusyShares = std::map<unsigned, double>;

/// In a container the library may know this process by another number. Without `own`, the busiest
/// process is therefore taken to be this one.
double shareOfOthers(const BusyShares &shares, std::optional<unsigned> own);

/// The part of the last second or so. It is 0 if the library is missing or does not say. The first
/// call loads that, which may take a tenth of a second. Only one thread may call it.
double othersKernelShare(const GpuUuid &gpu);

} // namespace memcuda::sharing
