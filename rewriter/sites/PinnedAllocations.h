// Finds the allocations that a `pinned` directive is about.
#pragma once

#include "rewriter/sites/HostFacts.h"
#include "rewriter/sites/ProgramIndex.h"

namespace memcuda {

/// Adds them to `facts`. Reports a statement without one, and those that cannot be pinned.
void findPinnedAllocations(const ProgramIndex &index, const PinnedDirective &directive,
                           bool clangFailed, HostFacts &facts);

} // namespace memcuda
