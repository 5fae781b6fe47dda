// An edit of a file's text.
#pragma once

#include "clang/Basic/SourceLocation.h"

#include <string>

namespace memcuda {

/// Replaces the characters from `begin` up to `end`, which lie in one inclusion of a file.
/// Splices at the same place apply in the order in which they are listed.
struct Splice {
  clang::SourceLocation begin;
  clang::SourceLocation end;
  std::string text;
};

} // namespace memcuda
