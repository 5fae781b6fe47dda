// Plans that only move kept data.
#pragma once

#include "runtime/planning/Packing.h"
#include "runtime/planning/Residents.h"

namespace memcuda {

/// Bytes that lie in `homes`, and the registrations of pinned memory among them.
struct Move {
  ByteSet bytes;
  std::vector<Home> homes;
  std::vector<ByteRange> pinned;
  Packer::Sizes pieces;
  /// Whether some of the bytes need not exist.
  bool doubtful = false;
};

Plan planUpload(const Move &move);

/// Of the bytes in `unsure`, only those that differ from `baseline` are written to the host.
Plan planDownload(const Move &move, const ByteSet &unsure, Packer::Baseline baseline);

} // namespace memcuda
