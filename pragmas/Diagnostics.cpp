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

} // namespace memcuda
