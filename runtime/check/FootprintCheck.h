// The coarser check, for a launch that cannot run as a checked CPU kernel.
#pragma once

#include "runtime/check/Promises.h"

namespace memcuda::check {

/// Reports the promises that the kernel's access table alone proves to be broken.
void checkFootprints(const Promises &promises);

} // namespace memcuda::check
