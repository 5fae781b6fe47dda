// An owned range of anonymous pages.
#pragma once

#include "runtime/footprint/ByteSet.h"
#include "runtime/support/Arithmetic.h"

#include <new>
#include <sys/mman.h>

namespace memcuda {

/// The bytes start on a huge page, and an inaccessible page lies on either side of their pages.
class Mapping {
public:
  static constexpr int64_t hugePageBytes = 2 * MiB;

  explicit Mapping(int64_t bytes) : reservedBytes(bytes + hugePageBytes + 2 * pageBytes) {
    reserved = mmap(nullptr, reservedBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (reserved == MAP_FAILED)
      throw std::bad_alloc();
    first = bytesAt(alignUp(addressOf(reserved) + pageBytes, hugePageBytes));
    if (mprotect(first, bytes, PROT_READ | PROT_WRITE) != 0) {
      munmap(reserved, reservedBytes);
      throw std::bad_alloc();
    }
    madvise(first, bytes, MADV_HUGEPAGE);
  }
  ~Mapping() { munmap(reserved, reservedBytes); }
  Mapping(const Mapping &) = delete;
  Mapping &operator=(const Mapping &) = delete;

  std::byte *data() const { return first; }

private:
  int64_t reservedBytes;
  void *reserved;
  std::byte *first;
};

} // namespace memcuda
