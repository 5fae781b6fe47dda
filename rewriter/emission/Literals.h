// Generated text that quotes the user's.
#pragma once

#include "clang/Basic/SourceManager.h"

#include <string>

namespace memcuda {

std::string stringLiteral(llvm::StringRef text);

/// A whole line which says that the next one is the line of `location`.
std::string lineDirective(const clang::SourceManager &sources, clang::SourceLocation location);

/// The same in GCC's own form, which also says whether that line is in a system header.
std::string lineMarker(const clang::SourceManager &sources, clang::SourceLocation location);

} // namespace memcuda
