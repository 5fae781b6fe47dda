// Finds and checks the directives of a translation unit.
#pragma once

#include "pragmas/DirectiveReader.h"
#include "rewriter/sites/HostFacts.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace clang {
class ASTContext;
}

namespace memcuda {

/// Whether text can be put around a range of tokens.
using CanEdit = llvm::function_ref<bool(clang::SourceRange)>;

/// The facts mean nothing if `context` has errors afterwards.
HostFacts analyzeHost(clang::ASTContext &context, const DirectiveReader &directives,
                      CanEdit canEdit);

} // namespace memcuda
