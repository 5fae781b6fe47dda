// What bounds each pointer of a launch: a clause, an allocation, a kept range, or nothing.
#pragma once

#include "rewriter/sites/Residency.h"

namespace memcuda {

/// Fills in the sections, parameters and instances of `launch`, and adds the edits that they rely
/// on to `facts`. Reports a pointer that stands alone in a clause without a visible allocation.
void boundPointers(const ProgramIndex &index, llvm::ArrayRef<CheckedLaunch> instances,
                   llvm::ArrayRef<TracedDirective> residency, CanEdit canEdit, LaunchFacts &launch,
                   HostFacts &facts);

} // namespace memcuda
