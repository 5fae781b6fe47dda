#include "rewriter/emission/Literals.h"

#include "rewriter/sites/SourceLines.h"

#include "llvm/Support/raw_ostream.h"

using namespace clang;

namespace memcuda {
namespace {

std::string lineAndFile(const SourceManager &sources, SourceLocation location) {
  abi::SourceLine where = sourceLineOf(sources, location);
  return std::to_string(where.line) + " " + stringLiteral(where.file);
}

} // namespace

std::string stringLiteral(StringRef text) {
  std::string escaped;
  llvm::raw_string_ostream(escaped).write_escaped(text);
  return '"' + escaped + '"';
}

std::string lineDirective(const SourceManager &sources, SourceLocation location) {
  return "#line " + lineAndFile(sources, location) + "\n";
}

std::string lineMarker(const SourceManager &sources, SourceLocation location) {
  return "# " + lineAndFile(sources, location) +
         (sources.isInSystemHeader(location) ? " 3\n" : "\n");
}

} // namespace memcuda
