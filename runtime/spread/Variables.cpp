#include "runtime/spread/Variables.h"

#include "runtime/devices/CudaGpu.h"
#include "runtime/launch/Machine.h"
#include "runtime/launch/Registry.h"
#include "runtime/support/DeviceTotals.h"

namespace memcuda::spread {
namespace {

/// A bit for each. A program starts on the first.
std::atomic<uint64_t> selectedGpus = 1;

} // namespace

bool canCopyVariables(const Kernel &kernel) {
  // They are read and compared for each launch.
  constexpr size_t mostBytes = 1 * MiB;
  size_t bytes = 0;
  for (uint32_t index : kernel.table->usedVariables) {
    const KernelVariable &variable = kernel.variables[index];
    bytes += variable.storage.size();
    if (variable.storage.empty() || registry::isConfinedToGpu(kernel, index) ||
        classify(addressOf(variable.storage.data())).kind == MemoryKind::Managed)
      return false;
  }
  return kernel.table->writtenVariables.empty() && bytes <= mostBytes;
}

std::vector<std::byte> valueOf(const KernelVariable &variable) {
  std::vector<std::byte> value(variable.storage.size());
  if (gpuMode() == GpuMode::Cuda)
    readVariable(variable.symbol, 0, value, perThreadStream());
  else
    std::ranges::copy(variable.storage, value.begin());
  return value;
}

void assign(const KernelVariable &variable, std::span<const std::byte> value) {
  if (gpuMode() != GpuMode::Cuda) {
    std::ranges::copy(value, variable.storage.begin());
    return;
  }
  std::unique_ptr<Queue> queue = Machine::get().currentGpu()->gpu->queueOf(perThreadStream());
  queue->write(addressOfVariable(variable.symbol), value);
  queue->finish();
}

void copyVariables(const Kernel &kernel, Station &to) {
  // Emulated GPUs share one set.
  if (gpuMode() != GpuMode::Cuda)
    return;
  for (uint32_t index : kernel.table->usedVariables) {
    const KernelVariable &variable = kernel.variables[index];
    if (!variable.symbol)
      continue;
    std::vector<std::byte> value = valueOf(variable);
    std::scoped_lock lock(to.variableMutex);
    std::vector<std::byte> &there = to.variables[variable.symbol];
    if (there == value)
      continue;
    onGpu(to, [&] {
      // Earlier kernels may still be reading the old value.
      to.gpu->markAllStreams()->wait();
      assign(variable, value);
    });
    there = std::move(value);
  }
}

void noteSelectedGpu(int gpu) {
  if (gpu >= 0 && gpu < mostGpus)
    selectedGpus |= uint64_t{1} << gpu;
}

bool maySetVariablesOn(int gpu) {
  return gpuMode() != GpuMode::Cuda || settings().rank != 0 || (selectedGpus >> gpu & 1) == 0;
}

} // namespace memcuda::spread
