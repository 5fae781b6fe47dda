// Making segments reachable by all GPUs, real or emulated. No new CUDA error is left behind.
#pragma once

#include "runtime/pinned/Segment.h"

#include <driver_types.h>

namespace memcuda::pinned {

/// Registers the segment unless it is. A device reset ends registrations, and one in a library goes
/// unseen, so this asks CUDA each time.
cudaError_t ensureRegistered(const Segment &segment);

/// Whether the segment is now surely not registered. CUDA refuses in a stream's callback, after a
/// fault, and once it has shut down.
bool unregister(const Segment &segment);

} // namespace memcuda::pinned
