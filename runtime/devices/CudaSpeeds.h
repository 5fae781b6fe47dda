// What the cost model asks a real GPU. A failure only leaves it with its defaults.
#pragma once

#include "runtime/devices/GpuSpeeds.h"
#include "runtime/devices/Kernel.h"

#include <optional>

namespace memcuda {

/// Some of the queries take a millisecond.
GpuSpeeds querySpeeds(int ordinal);
/// On the thread's GPU. It loads the kernel.
std::optional<int> queryResidentBlocks(const KernelCall &call);

} // namespace memcuda
