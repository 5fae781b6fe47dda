// The route of a launch where there are other GPUs or other ranks.
#pragma once

#include "runtime/spread/PartsRun.h"

namespace memcuda::spread {

/// It is cheap, and does not start CUDA.
bool hasOtherDevices();

/// Runs it in parts if that is possible and pays, on the GPU that its device pointers lead to, or
/// else here.
void launch(const abi::Clauses &clauses, const KernelCall &call, SiteRecord &site,
            Counters &counters, Hints hints, const RunHere &runHere);

} // namespace memcuda::spread
