// Turns `pipeline` and `stage` into what <memcuda/pipeline.h> describes.
#pragma once

#include "rewriter/emission/TokenEdits.h"
#include "rewriter/sites/HostFacts.h"

namespace memcuda {

/// Launches are edited later, so that these edits go around theirs.
void addPipelineCalls(const HostFacts &facts, const TokenStream &stream, TokenEdits &edits);

/// The object of the pipeline that a launch is an actor of. Empty if there is none.
std::string pipelineOf(const LaunchDirective &launch, const HostFacts &facts);

} // namespace memcuda
