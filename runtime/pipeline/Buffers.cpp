#include "runtime/pipeline/Buffers.h"

#include "runtime/launch/Machine.h"
#include "runtime/pinned/Pinned.h"

#include <cstring>
#include <unistd.h>

namespace memcuda::pipeline {
namespace {

void release(void *block) { pinned::owns(block) ? pinned::release(block) : std::free(block); }

ByteSet movedBytesOf(const Buffers::Buffer &buffer) {
  ByteSet bytes;
  for (const Buffers::Buffer::Copy &copy : buffer.copies)
    bytes |= ByteSet(buffer.range).shiftedBy(copy.distance);
  return bytes;
}

} // namespace

void copyBetween(const ByteSet &bytes, int64_t from, int64_t to) {
  constexpr int64_t piece = 256 * KiB;
  trace::Span span(trace::Activity::Staging, bytes.bytes());
  for (ByteRange range : bytes) {
    auto copyPiece = [&](size_t index) {
      Address first = range.begin + static_cast<int64_t>(index) * piece;
      std::memcpy(bytesAt(first + to), bytesAt(first + from), std::min(piece, range.end - first));
    };
    if (range.size() <= piece)
      copyPiece(0);
    else
      Machine::get().executor.forEach(ceilDivide(range.size(), piece), copyPiece);
  }
}

Buffers::Buffers(const abi::RangeList &list, Reclaim reclaim) : reclaim(std::move(reclaim)) {
  ByteSet shared;
  for (const abi::RangeList::Named &named : list.ranges) {
    buffers.push_back({named.text, named.bytes});
    shared |= own & named.bytes;
    own |= named.bytes;
  }
  for (Buffer &buffer : buffers)
    buffer.isFrozen = buffer.range.empty() || shared.intersects(buffer.range);
}

ByteSet Buffers::movedBytes() const {
  ByteSet bytes;
  for (const Buffer &buffer : buffers)
    bytes |= movedBytesOf(buffer);
  return bytes;
}

ByteSet Buffers::moved(const ByteSet &bytes) const {
  ByteSet staying = bytes;
  ByteSet moving;
  for (const Buffer &buffer : buffers) {
    if (buffer.current == 0 || !bytes.intersects(buffer.range))
      continue;
    staying -= buffer.range;
    moving |= (bytes & buffer.range).shiftedBy(buffer.distance());
  }
  return staying | moving;
}

void Buffers::confine(size_t buffer, ByteRange allocation) {
  buffers[buffer].isConfined = buffers[buffer].range == allocation;
}

bool Buffers::addCopy(Buffer &buffer) {
  // It keeps its place in a page, and so its alignment.
  int64_t lead = margin + buffer.range.begin % pageBytes;
  void *block = pinned::allocate(lead + buffer.range.size() + margin, pageBytes);
  if (!block)
    return false;
  Buffer::Copy copy = {{block, release}, addressOf(block) + lead - buffer.range.begin};
  // A border that no actor writes has the same contents in every iteration.
  if (ByteSet constant = buffer.range - buffer.surelyWritten; !constant.empty()) {
    reclaim(buffer.range);
    copyBetween(constant, 0, copy.distance);
  }
  buffer.copies.push_back(std::move(copy));
  return true;
}

bool Buffers::multiply(size_t index, size_t copies) {
  Buffer &buffer = buffers[index];
  if (buffer.isFrozen)
    return false;
  size_t before = buffer.copies.size();
  // A large cluster asks for hundreds, and the system would grant them before it ran out.
  constexpr int64_t fewCopies = 8;
  static const int64_t allowance = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 4;
  copies = std::min<size_t>(copies, std::max(fewCopies, allowance / own.bytes()));
  while (buffer.copies.size() <= copies && addCopy(buffer)) {
  }
  buffer.rotation = std::min(copies, buffer.copies.size() - 1);
  return buffer.copies.size() > before;
}

/// However their number changes, the next copy is one that has rested long.
void Buffers::beginIteration() {
  for (Buffer &buffer : buffers)
    buffer.current =
        buffer.rotation == 0 ? 0 : (buffer.current < buffer.rotation ? buffer.current + 1 : 1);
}

void Buffers::freeze(Buffer &buffer) {
  if (!buffer.isFrozen && buffer.copies.size() > 1) {
    reclaim(movedBytesOf(buffer));
    for (const Buffer::Copy &copy : std::span(buffer.copies).subspan(1))
      copyBetween(copy.latest, copy.distance, 0);
  }
  buffer.isFrozen = true;
  buffer.rotation = buffer.current = 0;
}

void Buffers::freeze(const ByteSet &bytes) {
  for (Buffer &buffer : buffers)
    if (bytes.intersects(buffer.range))
      freeze(buffer);
}

void Buffers::abandon(ByteRange bytes) {
  for (Buffer &buffer : buffers) {
    if (intersect(buffer.range, bytes).empty())
      continue;
    own -= buffer.range;
    buffer.range = {};
    buffer.isFrozen = true;
    buffer.rotation = buffer.current = 0;
  }
}

void Buffers::beforeReading(const ByteSet &bytes) {
  for (Buffer &buffer : buffers)
    for (size_t index = 0; index < buffer.copies.size() && !buffer.isFrozen; ++index)
      if (index != buffer.current && bytes.intersects(buffer.copies[index].latest))
        freeze(buffer);
}

void Buffers::afterWriting(const ByteSet &bytes, const ByteSet &sure) {
  for (Buffer &buffer : buffers) {
    if (buffer.isFrozen || !bytes.intersects(buffer.range))
      continue;
    ByteSet written = bytes & buffer.range;
    for (Buffer::Copy &copy : buffer.copies)
      copy.latest -= written;
    buffer.copies[buffer.current].latest |= written;
    buffer.surelyWritten |= sure & buffer.range;
  }
}

} // namespace memcuda::pipeline
