// What the link-time layer needs from the rest of the runtime. None of these throws.
#pragma once

#include <driver_types.h>

#include <cstddef>
#include <span>

namespace memcuda::hooks {

/// Whether the program's calls go to the real CUDA runtime. If not, the stand-in answers them.
bool usesCuda();

/// How many devices the stand-in reports.
int standInDeviceCount();

/// Completes all `async` launches on emulated GPUs. Reports a failure since the last call.
cudaError_t finishEmulatedWork();
void failNextWait(cudaError_t error);

/// The host storage of the `__device__` or `__constant__` variable that the program names by
/// `symbol`. Empty if there is no such variable.
std::span<std::byte> variableStorage(const void *symbol);
/// Gives them all their initial values again.
void resetVariables();

/// Whether `function` is a kernel.
bool isKernel(const void *function);

/// Returns pooled GPU memory that no launch is using. Says whether there was any.
bool releaseIdleGpuMemory();

/// Takes some kept data off the current GPU. Says whether there was any.
bool evictKeptData();

void noteSelectedGpu(int gpu);

/// Drops everything that the runtime holds on the current device, which is about to be reset.
void forgetCurrentGpu();

} // namespace memcuda::hooks
