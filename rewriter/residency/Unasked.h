// Finds the host code in which launches may leave their data on the GPU without a directive.
#pragma once

#include "pragmas/DirectiveReader.h"
#include "rewriter/emission/TokenEdits.h"
#include "rewriter/sites/HostAnalysis.h"

namespace memcuda {

/// Adds the calls of <memcuda/unasked.h> to `edits`, and remarks to the launches' sites.
void keepUnasked(clang::ASTContext &context, const DirectiveReader &directives, CanEdit canEdit,
                 const TokenStream &stream, HostFacts &facts, TokenEdits &edits);

} // namespace memcuda
