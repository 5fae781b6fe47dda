// memcuda's own diagnostics, in Clang's format.
#pragma once

#include "pragmas/Directive.h"

#include "clang/Basic/Diagnostic.h"
#include "llvm/ADT/Twine.h"

namespace memcuda {

void reportError(clang::DiagnosticsEngine &engine, clang::SourceLocation location,
                 const llvm::Twine &message);
void reportNote(clang::DiagnosticsEngine &engine, clang::SourceLocation location,
                const llvm::Twine &message);

/// The error for a `launch` directive that stands before anything else.
void reportMissingLaunch(clang::DiagnosticsEngine &engine, clang::SourceLocation directive);

/// The directive as messages quote it.
std::string quotedDirective(llvm::StringRef name);

/// The error for a residency directive where no statement can be.
void reportMisplaced(clang::DiagnosticsEngine &engine, const ResidencyDirective &directive);
/// The error for a directive that would take the place of the statement after it.
void reportUnbraced(clang::DiagnosticsEngine &engine, const ResidencyDirective &directive);
void reportMissingStatement(clang::DiagnosticsEngine &engine, const ResidencyDirective &directive);
void reportMissingAllocation(clang::DiagnosticsEngine &engine, clang::SourceLocation directive);

} // namespace memcuda
