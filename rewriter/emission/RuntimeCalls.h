// The calls of <memcuda/launch.h> that the facts about a file ask for.
#pragma once

#include "rewriter/emission/TokenEdits.h"
#include "rewriter/sites/HostFacts.h"

namespace memcuda {

void addRuntimeCalls(const HostFacts &facts, const TokenStream &stream, TokenEdits &edits);

} // namespace memcuda
