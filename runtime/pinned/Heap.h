// Which parts of the segments are in use. It never touches their bytes, and never calls CUDA.
#pragma once

#include "runtime/pinned/Segment.h"

#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>

namespace memcuda::pinned {

/// What `cudaMalloc` gives, and what a texture needs.
inline constexpr int64_t blockAlignment = 512;

/// A large block has a segment to itself, and small ones share. Not thread-safe.
class Heap {
public:
  struct Request {
    int64_t bytes;
    /// A power of two, from `blockAlignment` up.
    int64_t alignment;

    /// The length of free bytes in which the block surely fits.
    int64_t room() const;
    bool isSmall() const { return room() < Segment::granuleBytes; }
    int64_t segmentBytes() const;
  };

  struct Block {
    Address begin;
    /// It lives at least as long as the block.
    const Segment *segment;
  };

  /// From the segments that it has.
  std::optional<Block> allocate(Request request);
  /// From an unused segment of `request.segmentBytes()` or more.
  Block allocateIn(std::unique_ptr<Segment> segment, Request request);

  /// The usable size of the block at `begin`, if there is one.
  std::optional<int64_t> sizeOf(Address begin) const;
  /// Returns false if no block starts there. A segment whose last block goes becomes idle.
  bool release(Address begin);

  /// The segment that has been idle longest, if the idle ones are more than `limit` bytes.
  std::unique_ptr<Segment> takeIdleBeyond(int64_t limit);
  void addIdle(std::unique_ptr<Segment> segment);

  int64_t bytesInUse() const { return usedBytes; }

private:
  struct Used {
    std::unique_ptr<Segment> segment;
    size_t blocks;
  };
  using Segments = std::map<Address, Used>;

  Segments::iterator segmentAround(Address address);
  /// Makes a block in free bytes that are no hole, and holes of the rest.
  Block carve(ByteRange free, Request request);
  void addHole(ByteRange hole);
  void removeHole(ByteRange hole);

  Segments used;
  int64_t usedBytes = 0;
  /// Oldest first.
  std::list<std::unique_ptr<Segment>> idle;
  int64_t idleBytes = 0;

  /// Both go from begin to end. No two segments are adjacent, so no hole spans them.
  std::map<Address, Address> blocks;
  std::map<Address, Address> holes;
  /// Each hole's size and begin.
  std::set<std::pair<int64_t, Address>> holesBySize;
};

} // namespace memcuda::pinned
