// Proves that a kernel does the same under any block shape that gives it the same threads.
#pragma once

#include "runtime/abi/KernelTable.h"

#include "llvm/IR/Function.h"

namespace memcuda {

/// What would let the kernel tell, if anything. The proof holds while no axis has 2^31 threads.
abi::Obstacle findShapeDependence(const llvm::Function &kernel);

} // namespace memcuda
