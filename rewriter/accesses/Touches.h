// The memory that single instructions touch.
#pragma once

#include "rewriter/accesses/Origins.h"

namespace memcuda {

struct Touch {
  const llvm::Instruction *instruction = nullptr;
  abi::AccessKind kind = abi::AccessKind::Read;
  Origin origin;
  /// Null if it may be anywhere in `origin`.
  const llvm::Value *address = nullptr;
  /// The size is `bytes`, unless `length` gives it.
  uint64_t bytes = 1;
  const llvm::Value *length = nullptr;
};

/// Whether it calls a function that is defined elsewhere, or chosen at run time.
bool callsUnseenCode(const llvm::Instruction &instruction);

/// In the order of the code.
std::vector<Touch> findTouches(const llvm::Function &kernel, const Origins &origins);

/// What, if anything, may let one block wait for another or depend on its progress.
abi::Obstacle findBlockDependence(const llvm::Function &kernel, const std::vector<Touch> &touches);

abi::Effects findEffects(const llvm::Function &kernel);

/// `kernel`, and the functions with bodies that it may call.
llvm::SetVector<const llvm::Function *> functionsFrom(const llvm::Function &kernel);

} // namespace memcuda
