// Finds where threads meet through memory alone: locks, flags and warp-synchronous code.
#pragma once

#include "llvm/Analysis/LoopInfo.h"

namespace memcuda::cpu {

/// A read that a thread may repeat until another thread has done something.
struct Wait {
  llvm::Instruction *read;
  /// The loops around it that the value may end. Empty if only a caller's loop can depend on it.
  llvm::SmallVector<llvm::Loop *, 2> loops;
  /// Whether it only looks at memory that other blocks can reach. A lock is held by a thread that
  /// is running, but a flag may be for a block to set that has not started.
  bool mayNeedOtherBlocks;
};

llvm::SmallVector<Wait> findWaits(llvm::Function &function, const llvm::LoopInfo &loops);

/// Whether `instruction` is a volatile access through which threads may exchange values. Such code
/// counts on the lanes of a warp staying in step.
bool isWarpSynchronous(const llvm::Instruction &instruction);

/// `__threadfence_block` is the other way to write such code. Where `function` has that fence, its
/// accesses to shared memory become volatile.
void makeFencedAccessesVolatile(llvm::Function &function);

} // namespace memcuda::cpu
