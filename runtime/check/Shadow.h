// A copy of kept bytes as the GPU last knew them, which shows what the host has changed since.
#pragma once

#include "runtime/footprint/ByteSet.h"
#include "runtime/support/Arithmetic.h"

#include <array>
#include <map>

namespace memcuda::check {

/// None of these faults: a page that cannot be read counts as zeroes.
class Shadow {
public:
  void record(const ByteSet &bytes);
  /// `bytes` have been recorded.
  ByteSet changedAmong(const ByteSet &bytes) const;
  void keepOnly(const ByteSet &bytes);

private:
  static constexpr int64_t pieceBytes = 64 * KiB;
  using Piece = std::array<std::byte, pieceBytes>;

  template <class Visit> static void forEachPart(const ByteSet &bytes, Visit visit);

  /// By their first addresses.
  std::map<Address, Piece> pieces;
};

} // namespace memcuda::check
