#include "runtime/launch/Widening.h"

#include "runtime/launch/Machine.h"
#include "runtime/launch/Resident.h"
#include "runtime/memory/HostMemory.h"
#include "runtime/residency/Residency.h"

namespace memcuda {
namespace {

constexpr size_t manyRanges = 128;
/// A loop that repeats a few launches plans each only once, and is best off with exact footprints.
constexpr unsigned manyLaunches = 16;
/// What crosses the link in the time that the planning of one range takes.
constexpr int64_t bytesPerRange = 16 * KiB;

/// Since the GPU last held nothing.
struct Effort {
  unsigned launches = 0;
  int64_t inBytes = 0;
};
constinit thread_local Effort effort;

size_t rangesOf(const PointerFootprint &pointer) {
  return pointer.read.rangeCount() + pointer.sure.rangeCount() + pointer.unsure.rangeCount();
}

/// The gaps must be memory that the launch may read.
bool liesInOneArray(const HostPointer &pointer, ByteRange range) {
  if (pointer.sections.empty())
    return pointer.allocation.contains(range) || pointer.kept.contains(range);
  return (pointer.allocation.empty() || pointer.allocation.contains(range)) &&
         std::ranges::all_of(pointer.sections, [&](const Section *section) {
           return !section->ofBlock && section->intent != abi::Intent::Out &&
                  section->bytes.hull().contains(range);
         });
}

/// Even an array may have guard pages in it.
bool canAllBeRead(const ByteSet &bytes) {
  std::vector<Address> pages;
  for (ByteRange range : bytes.withGapsClosed(pageBytes))
    for (Address at = range.begin; at < range.end; at = alignUp(at + 1, pageBytes))
      pages.push_back(at);
  return areReadable(pages);
}

/// Whether work in some stream may still be writing host memory that nothing holds. CUDA's own
/// copies and kernels only reach it if it is pinned.
bool mayBeWrittenByStreams(const ByteSet &bytes) {
  auto isPinned = [](ByteRange range) {
    return classify(range.begin).kind != MemoryKind::Pageable ||
           classify(range.end - 1).kind != MemoryKind::Pageable;
  };
  return residency::hasHostFunctions() || residency::hasRunGraphs() ||
         std::ranges::any_of(Machine::get().gpus(), &Station::hasStreamWork) ||
         std::ranges::any_of(bytes, isPinned);
}

/// A widened launch cannot run in passes.
bool fitsEasily(const Footprint &footprint, const Station &station) {
  int64_t bytes = 0;
  for (const PointerFootprint &pointer : footprint)
    bytes += pointer.span.size();
  return bytes <= std::min(station.pool.limit, station.gpu->memoryBytes()) / 4;
}

} // namespace

void widenIfScattered(LaunchFootprints &footprints, const abi::Clauses &clauses) {
  const Footprint &whole = footprints.whole();
  size_t ranges = 0;
  for (const PointerFootprint &pointer : whole)
    ranges += rangesOf(pointer);
  if (ranges < manyRanges)
    return;
  if (!residency::isAnythingOnGpus())
    effort = {};
  effort.inBytes += static_cast<int64_t>(ranges) * bytesPerRange;
  std::shared_ptr<Station> station = Machine::get().currentGpuIfUsed();
  if (++effort.launches <= manyLaunches || !station || !fitsEasily(whole, *station))
    return;

  for (uint32_t index = 0; index < whole.size(); ++index) {
    const PointerFootprint &pointer = whole[index];
    ByteRange range = pointer.hullOfSets();
    if (rangesOf(pointer) < manyRanges || pointer.unbounded || pointer.readsOutside ||
        !liesInOneArray(footprints.pointers()[index], range) ||
        !passingAmong(clauses, range).empty())
      continue;
    // Fetching the gaps from elsewhere would take them through the host's memory.
    std::optional<ByteSet> extra = residency::onlyOnHostAmong(range, station);
    if (!extra || 2 * extra->bytes() > effort.inBytes)
      continue;
    effort.inBytes -= 2 * extra->bytes();
    ByteSet kept = residency::keptAmong(range);
    ByteSet loose = *extra - kept;
    if (!canAllBeRead(*extra) || (!loose.empty() && mayBeWrittenByStreams(loose)))
      continue;
    // Kept bytes that count as written would come back over what the host has yet to announce.
    footprints.widen(index, /*writesToo=*/kept.empty());
  }
}

bool widenIfFine(LaunchFootprints &footprints) {
  constexpr int64_t shortRange = 64;
  const Footprint &whole = footprints.whole();
  bool hasWidened = false;
  for (uint32_t index = 0; index < whole.size(); ++index) {
    const PointerFootprint &pointer = whole[index];
    auto ranges = static_cast<int64_t>(rangesOf(pointer));
    if (ranges < int64_t{manyRanges} || pointer.unbounded || pointer.readsOutside)
      continue;
    ByteRange range = pointer.hullOfSets();
    if (pointer.read.bytes() + pointer.written().bytes() > ranges * shortRange ||
        range.size() > std::min(ranges * bytesPerRange, settings().gpuMemory / 8) ||
        !liesInOneArray(footprints.pointers()[index], range) || !canAllBeRead(range))
      continue;
    footprints.widen(index, /*writesToo=*/residency::keptAmong(range).empty());
    hasWidened = true;
  }
  return hasWidened;
}

} // namespace memcuda
