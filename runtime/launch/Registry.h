// Finds a kernel's table and CPU version from the address by which CUDA knows it.
#pragma once

#include "runtime/devices/Kernel.h"

namespace memcuda::registry {

// Objects register while they load, in any order. `module` is CUDA's handle of their GPU code.
void addUnit(const abi::Unit &unit, void ***module);
void addFunction(void **module, const void *function, const char *symbol);
void addVariable(void **module, const void *variable, const char *symbol);

bool isKernel(const void *function);
/// Null if its file was not compiled by memcuda. The result lives as long as the process.
const Kernel *findKernel(const void *function);
std::span<std::byte> variableStorage(const void *variable);

} // namespace memcuda::registry
