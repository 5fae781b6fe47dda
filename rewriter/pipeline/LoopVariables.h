// Which variables a pipeline's actors can still use when the loop has moved on.
#pragma once

#include "rewriter/pipeline/HostTouches.h"
#include "rewriter/pipeline/Loop.h"

namespace memcuda::pipelines {

class LoopVariables {
public:
  LoopVariables(const ProgramIndex &index, const Loop &loop);

  /// Something that ends with its iteration, and that an actor may refer to.
  std::optional<Reason> findShortLived() const;
  /// Why a stage has to run on the program's thread.
  std::optional<Reason> findTie(const ResidencyStatement &stage) const;
  void defer(const ResidencyStatement &stage) { deferred.push_back(stage.body); }

  // These are for when all stages have been deferred that will be.

  /// Whether only the program's thread ever uses it, since deferred stages take copies.
  bool isPrivate(const clang::ValueDecl *variable) const;
  /// Adds the captures of a deferred stage.
  void capture(const ResidencyStatement &stage, StageFacts &facts) const;

private:
  bool isOfLoop(const clang::VarDecl &variable) const { return ofLoop.contains(&variable); }
  bool isCopyable(const clang::VarDecl &variable) const;
  bool escapes(const clang::VarDecl &variable) const;
  bool isWrittenIn(const clang::VarDecl &variable, const clang::Stmt &code) const;
  std::optional<Reason> findTieIn(const clang::Stmt &code, unsigned depth) const;

  const ProgramIndex &index;
  const Loop &loop;
  /// The automatic ones that the loop declares outside its stages.
  llvm::SetVector<const clang::VarDecl *> ofLoop;
  std::vector<const clang::Stmt *> deferred;
};

} // namespace memcuda::pipelines
