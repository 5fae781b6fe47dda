// The program's heap under MEMCUDA_CHECK. The link-time layer gives blocks whole pages, so that
// protecting an array hinders nothing else, and sees kept memory being freed.
#pragma once

#include "runtime/footprint/ByteSet.h"

namespace memcuda::check::heap {

/// From now on, allocations go through the checker.
void start();

/// The block or mapping around `address`, if it has its pages to itself.
ByteRange isolatedBlockAround(Address address);

/// For a block that goes back to some other allocator.
void released(const void *block, size_t bytes, Address caller);

/// Freeing any of these calls `keptMemoryEnds`.
void setKept(ByteSet bytes);

/// While one lives, this thread allocates and frees as it would without the check.
class Bypass {
public:
  Bypass();
  ~Bypass();
  Bypass(const Bypass &) = delete;
  Bypass &operator=(const Bypass &) = delete;
};

} // namespace memcuda::check::heap
