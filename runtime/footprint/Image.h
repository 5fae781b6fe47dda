// The values that a linear form takes on the points of a system, as patterns.
#pragma once

#include "runtime/footprint/LinearSystem.h"
#include "runtime/footprint/Pattern.h"

#include <vector>

namespace memcuda {

struct Image {
  /// Every byte of these is touched.
  std::vector<Pattern> exact;
  /// These may be too large.
  std::vector<Pattern> approximate;
  /// Some offsets are too far away to be addresses; the patterns leave them out.
  bool wild = false;
};

/// Adds `[offset, offset + bytes)` for each point of `system` to `image`.
void addImage(LinearSystem system, const Form &offset, int64_t bytes, Image &image);

} // namespace memcuda
