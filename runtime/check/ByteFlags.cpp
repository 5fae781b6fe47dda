#include "runtime/check/ByteFlags.h"

#include "runtime/support/Arithmetic.h"

#include <atomic>
#include <bit>

namespace memcuda::check {
namespace {

constexpr int64_t wordFlags = 64;

/// `count` is from 1 to 64.
uint64_t maskOf(int64_t first, int64_t count) { return UINT64_MAX >> (wordFlags - count) << first; }

} // namespace

ByteFlags::ByteFlags(const ByteSet &bytes) {
  std::vector<ByteRange> ranges;
  for (ByteRange range : bytes.withGapsClosed(pageBytes))
    ranges.push_back(
        {floorDivide(range.begin, wordFlags) * wordFlags, alignUp(range.end, wordFlags)});
  covered = ByteSet(std::move(ranges));
  size_t count = 0;
  for (ByteRange range : covered) {
    firstWords.push_back(count);
    count += range.size() / wordFlags;
  }
  words.resize(count);
}

template <class Visit> void ByteFlags::forEachWord(ByteRange range, Visit visit) {
  for (const ByteRange &holder : covered.overlapping(range)) {
    uint64_t *first = &words[firstWords[&holder - &*covered.begin()]];
    ByteRange part = intersect(range, holder);
    for (int64_t flag = part.begin - holder.begin, end = part.end - holder.begin; flag < end;) {
      int64_t count = std::min(end - flag, wordFlags - flag % wordFlags);
      visit(std::atomic_ref(first[flag / wordFlags]), maskOf(flag % wordFlags, count));
      flag += count;
    }
  }
}

void ByteFlags::raise(ByteRange range) {
  forEachWord(range, [](std::atomic_ref<uint64_t> word, uint64_t mask) {
    if ((word.load(std::memory_order_relaxed) & mask) != mask)
      word.fetch_or(mask, std::memory_order_relaxed);
  });
}

bool ByteFlags::areRaised(ByteRange range) {
  bool all = true;
  forEachWord(range, [&](std::atomic_ref<uint64_t> word, uint64_t mask) {
    all = all && (word.load(std::memory_order_relaxed) & mask) == mask;
  });
  return all;
}

ByteSet ByteFlags::raised() const {
  std::vector<ByteRange> ranges;
  auto word = words.begin();
  for (ByteRange holder : covered) {
    for (Address at = holder.begin; at < holder.end; at += wordFlags) {
      for (uint64_t rest = *word++; rest != 0;) {
        int first = std::countr_zero(rest);
        int count = std::countr_one(rest >> first);
        rest &= ~maskOf(first, count);
        if (!ranges.empty() && ranges.back().end == at + first)
          ranges.back().end += count;
        else
          ranges.push_back({at + first, at + first + count});
      }
    }
  }
  return ByteSet(std::move(ranges));
}

} // namespace memcuda::check
