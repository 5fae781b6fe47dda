// Recognises and checks what Clang made of a residency directive.
#pragma once

#include "pragmas/Directive.h"

#include "clang/AST/Stmt.h"

#include <deque>
#include <optional>

namespace memcuda {

/// A residency directive in one template instantiation, in a template's own text, or outside both.
/// A walk over the user's code should look only at `body`.
struct ResidencyStatement {
  const ResidencyDirective *directive = nullptr;
  /// The injected `if`. In the TokenStream the directive is one token, with which this begins.
  /// Without a body it also ends with that token, and no `;` follows.
  const clang::IfStmt *whole = nullptr;
  /// The sections' expressions, each cast to void. The rewritten code evaluates them before `body`.
  const clang::Expr *operands = nullptr;
  /// The user's statement, which may be another directive. Null for `map`, `unmap` and `update`.
  const clang::Stmt *body = nullptr;
};

/// Returns nothing for a statement of the user's own.
std::optional<ResidencyStatement> asResidency(const clang::Stmt &statement,
                                              const std::deque<ResidencyDirective> &directives);

/// Returns the base of each of the directive's sections. Returns nothing after an error, whether
/// Clang reported it or this function.
std::optional<std::vector<const clang::Expr *>> checkResidency(const ResidencyStatement &statement,
                                                               const clang::FunctionDecl &function);

} // namespace memcuda
