// The calls that the residency directives and `pinned` become.
#pragma once

#include "rewriter/emission/TokenEdits.h"
#include "rewriter/sites/HostFacts.h"

namespace memcuda {

void addResidencyCalls(const HostFacts &facts, const TokenStream &stream, TokenEdits &edits);

/// The `#include` lines that those calls need besides <memcuda/rewritten.h>.
std::string includesFor(const HostFacts &facts);

} // namespace memcuda
