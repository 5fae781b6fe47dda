#include "runtime/calls/Hooks.h"

#include "runtime/launch/Machine.h"
#include "runtime/launch/Registry.h"
#include "runtime/residency/Residency.h"
#include "runtime/spread/Variables.h"

namespace memcuda::hooks {
namespace {

std::atomic<cudaError_t> unreportedFailure = cudaSuccess;

} // namespace

bool usesCuda() { return gpuMode() == GpuMode::Cuda || cudaHasEnded(); }

int standInDeviceCount() { return settings().emulatedGpus; }

cudaError_t finishEmulatedWork() {
  cudaError_t status = unreportedFailure.exchange(cudaSuccess);
  if (gpuMode() != GpuMode::Emulated)
    return status;
  for (const std::shared_ptr<Station> &station : Machine::get().gpus()) {
    try {
      station->gpu->waitForStream(nullptr);
    } catch (const std::exception &error) {
      std::fprintf(stderr, "memcuda: error: in an async launch: %s\n", error.what());
      status = cudaErrorLaunchFailure;
    }
  }
  return status;
}

void failNextWait(cudaError_t error) { unreportedFailure = error; }

std::span<std::byte> variableStorage(const void *symbol) {
  return registry::variableStorage(symbol);
}

void resetVariables() { registry::resetVariables(); }

bool isKernel(const void *function) { return registry::isKernel(function); }

bool releaseIdleGpuMemory() {
  bool any = false;
  for (const std::shared_ptr<Station> &station : Machine::get().gpus())
    any = station->pool.releaseIdle() || any;
  return any;
}

bool evictKeptData() {
  try {
    std::shared_ptr<Station> station = Machine::get().currentGpuIfUsed();
    return station && residency::makeRoom(*station, 256 * MiB);
  } catch (const std::exception &) {
    // A fault is reported by whatever needs the data next.
    return false;
  }
}

void noteSelectedGpu(int gpu) { spread::noteSelectedGpu(gpu); }

void forgetCurrentGpu() {
  try {
    Machine::get().forgetCurrentGpu();
  } catch (const std::exception &) { // NOLINT(bugprone-empty-catch): a reset clears faults.
  }
}

} // namespace memcuda::hooks
