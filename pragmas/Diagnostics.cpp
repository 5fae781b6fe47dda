#include "pragmas/Diagnostics.h"

using namespace clang;

namespace memcuda {

void reportError(DiagnosticsEngine &engine, SourceLocation location, const Twine &message) {
  engine.Report(location, engine.getCustomDiagID(DiagnosticsEngine::Error, "%0")) << message.str();
}

void reportNote(DiagnosticsEngine &engine, SourceLocation location, const Twine &message) {
  engine.Report(location, engine.getCustomDiagID(DiagnosticsEngine::Note, "%0")) << message.str();
}

void reportMissingLaunch(DiagnosticsEngine &engine, SourceLocation directive) {
  reportError(engine, directive,
              "'#pragma memcuda launch' must be followed by a kernel launch statement, "
              "'kernel<<<grid, block>>>(arguments);'");
}

std::string quotedDirective(StringRef name) { return ("'#pragma memcuda " + name + "'").str(); }

void reportMisplaced(DiagnosticsEngine &engine, const ResidencyDirective &directive) {
  reportError(engine, directive.location,
              quotedDirective(directive.name) +
                  " must stand inside a function, where a statement can begin");
}

void reportUnbraced(DiagnosticsEngine &engine, const ResidencyDirective &directive) {
  reportError(engine, directive.location,
              quotedDirective(directive.name) +
                  " cannot be the whole body of a statement or a directive; add braces");
}

void reportMissingStatement(DiagnosticsEngine &engine, const ResidencyDirective &directive) {
  reportError(engine, directive.location,
              quotedDirective(directive.name) + " must be followed by a statement");
}

void reportMissingAllocation(DiagnosticsEngine &engine, SourceLocation directive) {
  reportError(engine, directive,
              "'#pragma memcuda pinned' must be followed by a declaration or an assignment that "
              "allocates with 'malloc', 'calloc', 'aligned_alloc' or 'new T[count]'; for a "
              "container, use 'memcuda::vector' or 'memcuda::allocator'");
}

} // namespace memcuda
