// Guards a unit: a full expression, or a declaration, with no statements in it.
#pragma once

#include "rewriter/residency/Guards.h"

namespace memcuda::unasked {

/// Where a unit stands, which says what can be put before it.
enum class Slot {
  Statement,
  /// A condition or an increment.
  Expression,
  /// A declaration in a block.
  Declaration,
  /// A declaration anywhere else.
  Header,
  /// Nothing can.
  Fixed,
};

Plan planUnit(const clang::Stmt &unit, Slot slot, const Effects &effects, Guards &guards,
              const clang::FunctionDecl &function);

/// Fails if braces cannot be put around the statement.
Plan pauseStatement(const clang::Stmt &statement, const Obstacle &obstacle, Guards &guards,
                    const clang::FunctionDecl &function);

} // namespace memcuda::unasked
