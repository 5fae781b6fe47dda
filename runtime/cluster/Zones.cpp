#include "runtime/cluster/Zones.h"

#include "runtime/support/Arithmetic.h"
#include "runtime/support/Text.h"

#include <cerrno>
#include <sys/mman.h>
#include <system_error>

namespace memcuda::cluster {
namespace {

/// Distances are multiples of it, which keeps alignments. Memory comes in these too.
constexpr int64_t granule = 2 * MiB;

ByteRange inGranules(ByteRange range) {
  return {floorDivide(range.begin, granule) * granule, alignUp(range.end, granule)};
}

} // namespace

bool Zones::admit(ByteRange window) {
  int64_t slack = std::min(256 * GiB, addressBytes / 8 / granule * granule);
  // With this margin, ranges of two zones never join, and a kernel may stray a little.
  window = inGranules(window.widenedBy(granule));
  ByteRange wide = window.widenedBy(slack);
  for (ByteRange zone : all) {
    if (!intersect(zone, window).empty())
      return zone.contains(window);
    if (zone.end <= window.begin)
      wide.begin = std::max(wide.begin, zone.end);
    else
      wide.end = std::min(wide.end, zone.begin);
  }
  if (wide.size() + granule > addressBytes)
    return false;
  addressBytes -= wide.size() + granule;
  all.push_back(wide);
  return true;
}

void ZoneMemory::add(ByteRange zone) {
  void *first = mmap(nullptr, zone.size() + granule, PROT_NONE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (first == MAP_FAILED)
    throw std::system_error(errno, std::generic_category(),
                            "it cannot reserve " + sizeText(zone.size()) + " of addresses");
  zones.push_back({zone, alignUp(addressOf(first), granule) - zone.begin});
}

std::optional<int64_t> ZoneMemory::distanceAt(Address address) const {
  for (const Zone &zone : zones)
    if (zone.range.contains(address))
      return zone.distance;
  return std::nullopt;
}

ByteRange ZoneMemory::back(ByteRange range) {
  int64_t distance = distanceAt(range.begin).value_or(0);
  ByteRange here = {range.begin + distance, range.end + distance};
  ByteRange wanted = inGranules(here.widenedBy(pageBytes));
  if (std::span known = backed.overlapping(wanted);
      !known.empty() && known.front().contains(wanted))
    return here;
  for (ByteRange fresh : wanted - backed) {
    if (mprotect(bytesAt(fresh.begin), fresh.size(), PROT_READ | PROT_WRITE) != 0)
      throw std::system_error(errno, std::generic_category(),
                              "it cannot allocate " + sizeText(fresh.size()));
    madvise(bytesAt(fresh.begin), fresh.size(), MADV_HUGEPAGE);
  }
  backed |= wanted;
  return here;
}

void ZoneMemory::freeAll() {
  for (ByteRange range : backed) {
    madvise(bytesAt(range.begin), range.size(), MADV_DONTNEED);
    mprotect(bytesAt(range.begin), range.size(), PROT_NONE);
  }
  backed = {};
}

} // namespace memcuda::cluster
