#include "runtime/pinned/Heap.h"

namespace memcuda::pinned {
namespace {

constexpr int64_t sharedSegmentBytes = 2 * Segment::granuleBytes;

/// The byte more keeps a pointer to a block's end from being a pointer to the next block.
int64_t paddedSize(int64_t bytes) { return alignUp(bytes + 1, blockAlignment); }

} // namespace

int64_t Heap::Request::room() const { return paddedSize(bytes) + alignment - blockAlignment; }

int64_t Heap::Request::segmentBytes() const {
  if (isSmall())
    return sharedSegmentBytes;
  int64_t padding = std::max<int64_t>(alignment - Segment::granuleBytes, 0);
  return alignUp(std::max<int64_t>(bytes, 1), Segment::granuleBytes) + padding;
}

std::optional<Heap::Block> Heap::allocate(Request request) {
  if (auto best = holesBySize.lower_bound({request.room(), 0});
      request.isSmall() && best != holesBySize.end()) {
    ByteRange hole = {best->second, best->second + best->first};
    removeHole(hole);
    return carve(hole, request);
  }

  int64_t needed = request.segmentBytes();
  auto bytesIfEnough = [&](const std::unique_ptr<Segment> &segment) {
    return segment->bytes >= needed ? segment->bytes : INT64_MAX;
  };
  auto best = std::ranges::min_element(idle, {}, bytesIfEnough);
  if (best == idle.end() || bytesIfEnough(*best) > needed + needed / 4)
    return std::nullopt;
  std::unique_ptr<Segment> segment = std::move(*best);
  idle.erase(best);
  idleBytes -= segment->bytes;
  return allocateIn(std::move(segment), request);
}

Heap::Block Heap::allocateIn(std::unique_ptr<Segment> segment, Request request) {
  ByteRange all = segment->range();
  used.emplace(all.begin, Used{std::move(segment), 0});
  usedBytes += all.size();
  return carve(all, request);
}

Heap::Block Heap::carve(ByteRange free, Request request) {
  Address begin = alignUp(free.begin, request.alignment);
  Address end = request.isSmall() ? begin + paddedSize(request.bytes) : free.end;
  Used &owner = segmentAround(begin)->second;
  blocks.emplace(begin, end);
  ++owner.blocks;
  if (request.isSmall()) {
    addHole({free.begin, begin});
    addHole({end, free.end});
  }
  return {begin, owner.segment.get()};
}

std::optional<int64_t> Heap::sizeOf(Address begin) const {
  auto block = blocks.find(begin);
  if (block == blocks.end())
    return std::nullopt;
  bool endsSegment = !Segment::anyHolds(bytesAt(block->second));
  return block->second - begin - (endsSegment ? 0 : 1);
}

bool Heap::release(Address begin) {
  auto block = blocks.extract(begin);
  if (!block)
    return false;
  ByteRange free = {begin, block.mapped()};
  if (auto next = holes.find(free.end); next != holes.end()) {
    free.end = next->second;
    removeHole({next->first, next->second});
  }
  if (auto after = holes.lower_bound(begin);
      after != holes.begin() && std::prev(after)->second == begin) {
    free.begin = std::prev(after)->first;
    removeHole({free.begin, begin});
  }

  auto owner = segmentAround(begin);
  if (--owner->second.blocks > 0) {
    addHole(free);
  } else {
    usedBytes -= owner->second.segment->bytes;
    // If there is no room to list it, it must not be unmapped while it is registered.
    idle.emplace_back().swap(owner->second.segment);
    idleBytes += idle.back()->bytes;
    used.erase(owner);
  }
  return true;
}

std::unique_ptr<Segment> Heap::takeIdleBeyond(int64_t limit) {
  if (idleBytes <= limit)
    return nullptr;
  // One that is too large by itself should not drive out the others.
  auto chosen = idle.back()->bytes > limit ? std::prev(idle.end()) : idle.begin();
  std::unique_ptr<Segment> segment = std::move(*chosen);
  idle.erase(chosen);
  idleBytes -= segment->bytes;
  return segment;
}

void Heap::addIdle(std::unique_ptr<Segment> segment) {
  idle.push_front(std::move(segment));
  idleBytes += idle.front()->bytes;
}

Heap::Segments::iterator Heap::segmentAround(Address address) {
  return std::prev(used.upper_bound(address));
}

void Heap::addHole(ByteRange hole) {
  if (hole.empty())
    return;
  holes.emplace(hole.begin, hole.end);
  holesBySize.emplace(hole.size(), hole.begin);
}

void Heap::removeHole(ByteRange hole) {
  holes.erase(hole.begin);
  holesBySize.erase({hole.size(), hole.begin});
}

} // namespace memcuda::pinned
