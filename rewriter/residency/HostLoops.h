// Loops without launches, whose accesses are announced once, before they start.
#pragma once

#include "rewriter/residency/Effects.h"

namespace memcuda::unasked {

/// `for (counter = first; counter < limit; counter += step)`, or the like downwards.
struct CountedLoop {
  const clang::VarDecl *counter = nullptr;
  /// In the condition.
  const clang::Expr *counterUse = nullptr;
  /// Null if the loop does not set it.
  const clang::Expr *first = nullptr;
  const clang::Expr *limit = nullptr;
  /// Whether the counter may equal the limit in the body.
  bool isInclusive = false;
  int64_t step = 1;
};

/// Says nothing about what the body does to the counter or the limit.
std::optional<CountedLoop> asCountedLoop(const clang::Stmt &statement,
                                         const clang::ASTContext &context);

/// Whether its text shows that it runs only a few times.
bool isShortLoop(const clang::Stmt &loop, const clang::ASTContext &context);

struct LoopAnnouncements {
  /// Expressions to evaluate in this order. Together they may cover too much, never too little.
  std::vector<std::string> calls;
  /// False if they cover whole arrays for want of the indices.
  bool isExact = true;
  /// A read for which all results have to come back.
  std::optional<Obstacle> unboundedRead;
  /// What only a Pause allows.
  std::optional<Obstacle> failure;
};

/// `effects` are those of the whole loop.
LoopAnnouncements announceLoop(const clang::Stmt &loop, const Effects &effects,
                               const clang::FunctionDecl &function, EffectAnalysis &analysis);

} // namespace memcuda::unasked
