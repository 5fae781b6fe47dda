// What the rest of the runtime needs from the stand-in for CUDA, which answers the program's own
// CUDA calls when there is no real GPU.
#pragma once

#include "runtime/memory/MemoryKind.h"

#include <cuda_runtime_api.h>

namespace memcuda::standin {

/// What the program allocated or registered at `address`. Pageable if it did neither.
MemoryRegion classify(uintptr_t address);

/// The calling thread's device, as set by `cudaSetDevice`.
int currentDevice();

/// Makes `error` the calling thread's last error, and returns it.
cudaError_t fail(cudaError_t error);

} // namespace memcuda::standin
