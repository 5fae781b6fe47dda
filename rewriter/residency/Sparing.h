// The arrays of a function that a Stay includes, and that its Pauses leave on the GPU.
#pragma once

#include "rewriter/residency/Guards.h"

namespace memcuda::unasked {

/// An array that only its own function, visible callees and launches can reach.
struct ConfinedArray {
  /// An expression for its abi::Owner.
  std::string owner;
  Spread spread;
  /// The allocations that must be noted for `owner` to be measured.
  std::vector<HeapSource> blocks;

  bool isNamedIn(llvm::ArrayRef<const clang::Stmt *> statements) const;
};

/// The arrays that can be named before a run of statements, and that outlive it.
struct LocalArrays {
  std::vector<const clang::VarDecl *> onStack;
  /// Those that the run names.
  std::vector<ConfinedArray> confined;
};

LocalArrays findLocalArrays(llvm::ArrayRef<const clang::Stmt *> run,
                            const clang::FunctionDecl &function, EffectAnalysis &analysis);

} // namespace memcuda::unasked
