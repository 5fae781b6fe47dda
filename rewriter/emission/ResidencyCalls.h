// The calls that the residency directives and `pinned` become.
#pragma once

#include "rewriter/emission/TokenEdits.h"
#include "rewriter/sites/HostFacts.h"

namespace memcuda {

void addResidencyCalls(const HostFacts &facts, const TokenStream &stream, TokenEdits &edits);

/// The `#include` lines that those calls need besides <memcuda/rewritten.h>.
std::string includesFor(const HostFacts &facts);

/// The expression that evaluates a directive's sections.
std::string rangesObject(const ResidencyFacts &facts, const TokenStream &stream);
/// The last token of a directive's statement.
clang::SourceLocation endOfStatement(const ResidencyFacts &facts, const TokenStream &stream);

} // namespace memcuda
