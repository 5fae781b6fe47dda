// What the runtime must know to let the CPU and the GPU share a kernel's blocks.
#pragma once

#include "rewriter/accesses/Touches.h"

namespace llvm {
class Loop;
} // namespace llvm

namespace memcuda {

/// A counter that doubles or halves and ends the loop, as in a reduction's tree, or null.
const llvm::PHINode *geometricCounter(const llvm::Loop &loop);

abi::Fold foldOf(const llvm::Instruction &instruction);

/// Fills in abi::Pointer::storeBytes.
void findStoreSizes(const std::vector<Touch> &touches, abi::KernelTable &table);

/// See abi::KernelTable::hasHiddenWork. It is a guess, on which only speed depends.
bool hasHiddenWork(llvm::Function &kernel, const std::vector<Touch> &touches);

} // namespace memcuda
