// The grammar of directives.
#pragma once

#include "pragmas/Directive.h"

#include "clang/Lex/Preprocessor.h"

#include <optional>

namespace memcuda {

/// `tokens` are those after `#pragma memcuda`, with the end-of-directive token. Reports what is
/// wrong. A directive with bad clauses is returned without them, so that the rest is still checked.
std::optional<LaunchDirective> parseDirective(clang::Preprocessor &preprocessor,
                                              llvm::ArrayRef<clang::Token> tokens);

/// +1 for an opening bracket of any kind, -1 for a closing one, and otherwise 0.
int nestingChange(const clang::Token &token);

} // namespace memcuda
