#include "runtime/pinned/Segment.h"

namespace memcuda::pinned {

constinit std::atomic<Segment::Flag *> Segment::flags = nullptr;

Segment::Segment(int64_t bytes) : bytes(bytes), pages(bytes) {
  if (!flags) {
    size_t tableBytes = granules * sizeof(Flag);
    void *table = mmap(nullptr, tableBytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (table == MAP_FAILED)
      throw std::bad_alloc();
    if (Flag *none = nullptr; !flags.compare_exchange_strong(none, static_cast<Flag *>(table)))
      munmap(table, tableBytes);
  }
  setFlags(true);
}

Segment::~Segment() { setFlags(false); }

void Segment::setFlags(bool value) const {
  for (Address granule = range().begin; granule < range().end; granule += granuleBytes)
    flags[granule / granuleBytes] = value;
}

} // namespace memcuda::pinned
