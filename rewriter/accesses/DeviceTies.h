#pragma once

#include "runtime/abi/KernelTable.h"

#include "llvm/IR/Function.h"

namespace memcuda {

/// What would make the kernel behave otherwise on another GPU or in another process: the addresses
/// of its variables and functions differ there, and so do the limits of its stack and its heap.
abi::Obstacle findDeviceTie(const llvm::Function &kernel);

/// Whether it leaves the address of a variable in memory that outlasts it.
bool storesVariableAddress(const llvm::Function &kernel);

} // namespace memcuda
