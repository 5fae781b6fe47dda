#include "rewriter/sites/SourceLines.h"

using namespace clang;

namespace memcuda {

StringRef hostFileName(const SourceManager &sources, StringRef clangName) {
  if (!sources.getFileEntryRefForID(sources.getMainFileID())->getName().starts_with("./"))
    clangName.consume_front("./");
  return clangName;
}

abi::SourceLine sourceLineOf(const SourceManager &sources, SourceLocation location) {
  PresumedLoc presumed = sources.getPresumedLoc(sources.getFileLoc(location));
  return {hostFileName(sources, presumed.getFilename()).str(), presumed.getLine(),
          presumed.getColumn()};
}

} // namespace memcuda
