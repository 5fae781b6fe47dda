// Sorts a kernel's instructions into the cost model's kinds of operation.
#pragma once

#include "rewriter/accesses/LaneSteps.h"
#include "rewriter/accesses/Touches.h"
#include "runtime/abi/Operations.h"

#include "llvm/Analysis/LoopInfo.h"

namespace memcuda {

/// Indexed by abi::Operation.
using OperationCounts = std::array<float, abi::operationKinds>;

/// For one pass through each block. A loop's header also has the loop's chain.
llvm::DenseMap<const llvm::BasicBlock *, OperationCounts>
countOperations(const llvm::Function &kernel, const std::vector<Touch> &touches,
                const llvm::LoopInfo &loops, const LaneSteps &steps);

} // namespace memcuda
