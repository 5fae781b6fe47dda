// What a kernel needs from its module.
#pragma once

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/GlobalValue.h"

namespace memcuda::cpu {

using GlobalSet = llvm::SetVector<const llvm::GlobalValue *>;

/// The functions and variables that `user`'s operands name, through constants of any depth.
GlobalSet namedBy(const llvm::User &user);

/// `roots`, then all that their code and initialisers name, directly or not, nearest first.
GlobalSet reachableFrom(llvm::ArrayRef<const llvm::GlobalValue *> roots);

} // namespace memcuda::cpu
