#include "runtime/check/Shadow.h"

#include "runtime/memory/HostMemory.h"

#include <cstring>
#include <memory>

namespace memcuda::check {

/// Calls `visit(piece, offset, bytes, current)` for parts that each lie in one piece.
template <class Visit> void Shadow::forEachPart(const ByteSet &bytes, Visit visit) {
  if (bytes.empty())
    return;
  auto current = std::make_unique_for_overwrite<Piece>();
  // One system call serves all the ranges of a piece.
  for (ByteRange stretch : bytes.withGapsClosed(pageBytes)) {
    for (Address piece = stretch.begin / pieceBytes * pieceBytes; piece < stretch.end;
         piece += pieceBytes) {
      ByteRange window = intersect(stretch, {piece, piece + pieceBytes});
      copyReadable(current->data() + (window.begin - piece), window);
      for (ByteRange range : bytes.overlapping(window)) {
        ByteRange part = intersect(range, window);
        visit(piece, part.begin - piece, part.size(), current->data() + (part.begin - piece));
      }
    }
  }
}

void Shadow::record(const ByteSet &bytes) {
  forEachPart(bytes, [&](Address piece, int64_t offset, int64_t count, const std::byte *current) {
    std::memcpy(pieces[piece].data() + offset, current, count);
  });
}

ByteSet Shadow::changedAmong(const ByteSet &bytes) const {
  std::vector<ByteRange> changed;
  forEachPart(bytes, [&](Address piece, int64_t offset, int64_t count, const std::byte *current) {
    auto known = pieces.find(piece);
    if (known == pieces.end() || std::memcmp(known->second.data() + offset, current, count) == 0)
      return;
    for (int64_t index = 0; index < count; ++index) {
      if (known->second[offset + index] == current[index])
        continue;
      Address byte = piece + offset + index;
      if (!changed.empty() && byte == changed.back().end)
        changed.back().end = byte + 1;
      else
        changed.push_back({byte, byte + 1});
    }
  });
  return ByteSet(std::move(changed));
}

void Shadow::keepOnly(const ByteSet &bytes) {
  std::erase_if(pieces, [&](const auto &piece) {
    return bytes.overlapping({piece.first, piece.first + pieceBytes}).empty();
  });
}

} // namespace memcuda::check
