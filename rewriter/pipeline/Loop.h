// A pipeline's loop, taken apart and checked.
#pragma once

#include "rewriter/sites/ProgramIndex.h"

namespace memcuda::pipelines {

/// In one instantiation, or in a template's own text.
struct Loop {
  ResidencyStatement pipeline;
  /// A `for` of either kind.
  const clang::Stmt *statement = nullptr;
  const clang::Stmt *body = nullptr;
  std::vector<const clang::DeclStmt *> declarations;
  /// Each with its injected operands.
  std::vector<const clang::Stmt *> launches;
  std::vector<ResidencyStatement> stages;
  bool beginsWithStage = false;

  /// The stage whose statement holds `part`, or null.
  const ResidencyStatement *stageAround(const ProgramIndex &index, const clang::Stmt &part) const;
};

/// Nothing after an error.
std::optional<Loop> readLoop(const ProgramIndex &index, const ResidencyStatement &pipeline);

/// Reports an error, and returns false, unless the stage stands directly in a pipeline's loop.
bool checkPlaceOfStage(const ProgramIndex &index, const ResidencyStatement &stage);

} // namespace memcuda::pipelines
