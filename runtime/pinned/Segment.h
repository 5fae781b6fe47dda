// The pages that pinned blocks are cut from.
#pragma once

#include "runtime/memory/Mapping.h"

#include <atomic>

namespace memcuda::pinned {

/// Whole huge pages, which are registered as one. They start as zeroes.
class Segment {
public:
  static constexpr int64_t granuleBytes = Mapping::hugePageBytes;

  /// `bytes` is a multiple of the granule. Throws std::bad_alloc.
  explicit Segment(int64_t bytes);
  ~Segment();

  /// Whether `pointer` lies in some segment. Every `free` of the program asks, so it takes no lock.
  static bool anyHolds(const void *pointer) {
    const Flag *all = flags.load(std::memory_order_acquire);
    size_t granule = reinterpret_cast<uintptr_t>(pointer) / granuleBytes;
    return all && granule < granules && all[granule].load(std::memory_order_relaxed);
  }

  ByteRange range() const { return {addressOf(pages.data()), addressOf(pages.data()) + bytes}; }

  const int64_t bytes;

private:
  using Flag = std::atomic<bool>;
  /// Linux maps nothing higher unless it is asked to.
  static constexpr size_t granules = (size_t{1} << 47) / granuleBytes;

  void setFlags(bool value) const;

  /// One for each granule of the address space. Only the pages with a set flag take up memory.
  static constinit std::atomic<Flag *> flags;

  Mapping pages;
};

} // namespace memcuda::pinned
