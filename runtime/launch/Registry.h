// Finds a kernel's table and CPU version from the address by which CUDA knows it.
#pragma once

#include "runtime/devices/Kernel.h"

namespace memcuda::registry {

// Objects register while they load, in any order. `module` is CUDA's handle of their GPU code.
void addUnit(const abi::Unit &unit, void ***module, const abi::CpuKernel *checkedKernels = nullptr,
             const bool *runsUnannotated = nullptr);
void addFunction(void **module, const void *function, const char *symbol);
void addVariable(void **module, const void *variable, const char *symbol);
/// Host code reaches a `__managed__` variable through the pointer at `slot`.
void addManagedVariable(void **module, void **slot, const char *symbol);

/// Makes host code use the CPU kernels' storage for a module's managed variables, and returns it.
std::vector<std::span<std::byte>> bindManagedVariables(void **module);

bool isKernel(const void *function);
/// Null if its file was not compiled by memcuda. The result lives as long as the process.
const Kernel *findKernel(const void *function);
/// The same, if its launches count as annotated even without a token.
const Kernel *findUnannotatedKernel(const void *function);
/// Says that other processes have the units that are registered by now. Returns their tables.
std::string sealUnits();
/// For a kernel of one of those.
const Kernel *kernelNumbered(KernelNumber number);
std::span<std::byte> variableStorage(const void *variable);
/// Gives the storage of every variable its initial value again.
void resetVariables();
/// Whether a variable can change on a real GPU without a symbol by which to copy it, as a
/// function's static can. Its CPU storage then means nothing.
bool isConfinedToGpu(const Kernel &kernel, uint32_t variable);

} // namespace memcuda::registry
