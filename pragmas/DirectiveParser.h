// The grammar of directives.
#pragma once

#include "pragmas/Directive.h"

#include "clang/Lex/Preprocessor.h"

#include <variant>

namespace memcuda {

/// Holds no directive if the name is not known.
using ParsedDirective =
    std::variant<std::monostate, LaunchDirective, ResidencyDirective, PinnedDirective>;

/// `tokens` are those after `#pragma memcuda`, with the end-of-directive token. Reports what is
/// wrong. A directive with bad clauses is returned without them, so that the rest is still checked.
ParsedDirective parseDirective(clang::Preprocessor &preprocessor, clang::CharSourceRange extent,
                               llvm::ArrayRef<clang::Token> tokens);

/// +1 for an opening bracket of any kind, -1 for a closing one, and otherwise 0.
int nestingChange(const clang::Token &token);

} // namespace memcuda
