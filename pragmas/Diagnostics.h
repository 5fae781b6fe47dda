// memcuda's own diagnostics, in Clang's format.
#pragma once

#include "clang/Basic/Diagnostic.h"
#include "llvm/ADT/Twine.h"

namespace memcuda {

void reportError(clang::DiagnosticsEngine &engine, clang::SourceLocation location,
                 const llvm::Twine &message);
void reportNote(clang::DiagnosticsEngine &engine, clang::SourceLocation location,
                const llvm::Twine &message);

/// The error for a `launch` directive that stands before anything else.
void reportMissingLaunch(clang::DiagnosticsEngine &engine, clang::SourceLocation directive);

} // namespace memcuda
