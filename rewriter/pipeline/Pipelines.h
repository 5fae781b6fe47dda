// Checks `pipeline` and `stage`, and finds how far each pipeline's iterations can overlap.
#pragma once

#include "rewriter/sites/Residency.h"

namespace memcuda {

/// `facts` has the launches, which get the remarks of their pipelines.
void analyzePipelines(const ProgramIndex &index, llvm::ArrayRef<TracedDirective> instances,
                      CanEdit canEdit, HostFacts &facts);

} // namespace memcuda
