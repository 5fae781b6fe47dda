// Chooses the statements of a function that run in a Stay.
#pragma once

#include "rewriter/residency/Guards.h"

namespace memcuda::unasked {

struct Stay {
  llvm::SmallVector<const clang::Stmt *, 2> statements;
  TokenRange tokens;
  /// Of those around the same tokens, the outer comes first.
  std::vector<Edit> edits;
  /// What tells it of its last launch. These lie inside the edits.
  std::vector<Edit> hints;
  std::vector<HeapSource> blocks;
  /// One for each statement.
  llvm::SmallVector<const Plan *, 2> plans;
  /// Its Pauses, and whether each spares something.
  std::vector<std::pair<Obstacle, bool>> pauses;
};

/// A loop in which every iteration would bring all data back.
struct RejectedLoop {
  const clang::Stmt *loop = nullptr;
  Obstacle obstacle;
};

struct Choice {
  /// Outer ones come first. One lies in another only within a Pause.
  std::vector<Stay> stays;
  std::vector<RejectedLoop> rejected;
  /// What tells the function's `data` regions of their last launches.
  std::vector<Edit> regionHints;
};

/// `function` must be one that can be edited.
Choice chooseStays(const clang::FunctionDecl &function, Guards &guards);

} // namespace memcuda::unasked
