#pragma once

#include <span>
#include <string_view>

namespace bench {

/// The lines of host code in a variant's function, and in the shared helpers that it uses.
struct LineCount {
  std::string_view sample;
  std::string_view variant;
  int own;
  int shared;
};

/// The build generates this from the samples' source, with count-lines.awk.
std::span<const LineCount> lineCounts();

} // namespace bench
