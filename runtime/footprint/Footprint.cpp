#include "runtime/footprint/Footprint.h"

#include "runtime/footprint/Stamps.h"
#include "runtime/support/Arithmetic.h"

#include <utility>

namespace memcuda {
namespace {

/// How far a copy extends past a clause or an allocation, for reads that only may go there.
constexpr int64_t strayBytes = 256 * KiB;

/// A pointer's sections, for some set of blocks.
struct Clauses {
  ByteSet readable;
  ByteSet writable;
  /// Written for certain, and not read first.
  ByteSet promised;
};

Clauses clausesFor(const HostPointer &pointer, const BlockSet &blocks, bool wholeGrid,
                   Sharing sharing) {
  Clauses clauses;
  for (const Section *section : pointer.sections) {
    ByteSet bytes =
        section->ofBlock && !wholeGrid ? sectionBytes(section->ofBlock, blocks) : section->bytes;
    bool isOut = section->intent == abi::Intent::Out;
    bool trusted = isOut && (section->ofBlock || sharing == Sharing::AllBlocksOneCopy);
    if (trusted)
      clauses.promised |= bytes;
    else
      clauses.readable |= bytes;
    if (section->intent != abi::Intent::In)
      clauses.writable |= bytes;
  }
  return clauses;
}

void boundByKeptRange(PointerFootprint &footprint, const CodeFootprint &code, ByteRange kept) {
  if (code.readsAnywhere)
    footprint.read |= kept;
  if (code.writesAnywhere)
    footprint.unsure |= kept;
  footprint.unbounded = nullptr;
  footprint.reliesOnKept = true;
}

enum class Gaps { Any, Few };

int64_t bytesInGaps(const ByteSet &bytes, int64_t shorterThan) {
  int64_t sum = 0;
  Address end = bytes.hull().begin;
  for (ByteRange range : bytes) {
    int64_t gap = range.begin - std::exchange(end, range.end);
    sum += gap < shorterThan ? gap : 0;
  }
  return sum;
}

/// Short gaps are rarely worth a transfer of their own on either side. A filter's row costs as much
/// as half a KiB, but the gaps between narrow tiles can outweigh the rows.
void closeShortGaps(ByteSet &bytes, Gaps gaps) {
  if (gaps == Gaps::Any)
    return bytes.closeGaps(64);
  int64_t allowed = bytes.bytes() / 3;
  for (int64_t shorterThan : {512, 256, 64})
    if (bytesInGaps(bytes, shorterThan) <= allowed)
      return bytes.closeGaps(shorterThan);
}

PointerFootprint footprintOf(CodeFootprint code, const HostPointer &pointer, Clauses clauses,
                             Gaps gaps = Gaps::Any) {
  PointerFootprint result = {.read = std::move(code.read),
                             .sure = std::move(code.sure),
                             .unsure = std::move(code.unsure),
                             .certainReads = code.certainReads,
                             .certainWrites = code.certainWrites,
                             .doubtful = code.doubtful,
                             .hasAtomics = code.hasAtomics,
                             .indirect = code.indirect};
  ByteRange derivedHull = result.hullOfSets();
  result.isLoose = code.doubtful || code.fillsGaps || code.readsAnywhere || code.writesAnywhere;

  if (pointer.sections.empty() && pointer.allocation.empty()) {
    result.unbounded = code.unbounded;
    if (result.unbounded && !pointer.kept.empty())
      boundByKeptRange(result, code, pointer.kept);
    result.unsure -= result.sure;
    result.span = result.hullOfSets();
    return result;
  }

  if (pointer.sections.empty())
    clauses = {pointer.allocation, pointer.allocation, {}};
  ByteSet limit = clauses.readable | clauses.writable;
  if (!pointer.allocation.empty())
    limit &= pointer.allocation;
  result.doubtful = false;
  result.readsOutside = !limit.hull().contains(result.certainReads);
  result.writesOutside =
      !limit.hull().contains(result.certainWrites) || !(result.sure - limit).empty();

  if (code.readsAnywhere)
    result.read |= clauses.readable;
  if (code.writesAnywhere)
    code.guessedWrites |= clauses.writable.empty() ? limit : clauses.writable;
  result.read &= limit;
  result.read -= clauses.promised - clauses.readable;
  size_t ranges = result.read.rangeCount();
  closeShortGaps(result.read, gaps);
  result.isLoose =
      (result.isLoose && pointer.sections.empty()) || result.read.rangeCount() < ranges;
  result.sure |= code.guessedWrites & clauses.promised;
  result.sure &= limit;
  result.unsure |= code.guessedWrites;
  result.unsure &= limit;
  result.unsure -= result.sure;

  ByteRange stray = intersect(derivedHull, limit.hull().widenedBy(strayBytes));
  result.span = hull(hull(result.hullOfSets(), result.certainReads), stray);
  return result;
}

/// The filter may reject the block that would have written a byte.
void doubtWrites(PointerFootprint &footprint) {
  footprint.unsure |= std::exchange(footprint.sure, {});
}

/// Both footprints cover what really happens, so their intersection does too.
void limitToWhole(PointerFootprint &part, const PointerFootprint &whole) {
  ByteSet written = whole.written();
  if (part.unbounded || whole.isWidened) {
    part = whole;
    part.sure = {};
    part.certainReads = part.certainWrites = {};
    part.unsure = written;
    return;
  }
  // An `out` clause may have kept bytes out of the whole's reads that a part must fetch.
  part.read &= whole.read | written;
  part.sure &= written;
  part.unsure &= written;
  part.span = hull(intersect(part.span, whole.span), part.hullOfSets());
}

} // namespace

ByteSet sectionBytes(const std::function<ByteRange(Dim3)> &ofBlock, const BlockSet &blocks) {
  std::vector<ByteRange> ranges;
  for (const BlockBox &box : blocks) {
    box.forEachBlock([&](Dim3 block) {
      ByteRange range = ofBlock(block);
      if (range.empty())
        return;
      if (!ranges.empty() && ranges.back().begin <= range.begin && range.begin <= ranges.back().end)
        ranges.back().end = std::max(ranges.back().end, range.end);
      else
        ranges.push_back(range);
    });
  }
  return ByteSet(std::move(ranges));
}

LaunchFootprints::LaunchFootprints(const KernelInputs &inputs, std::vector<HostPointer> pointers,
                                   bool isFiltered)
    : kernel(inputs), hostPointers(std::move(pointers)), ofGrid(hostPointers.size()),
      filtered(isFiltered) {
  BlockSet all = {grid()};
  Sharing sharing = isComplete() ? Sharing::AllBlocksOneCopy : Sharing::SeparateCopies;
  for (uint32_t index = 0; index < hostPointers.size(); ++index) {
    const HostPointer &pointer = hostPointers[index];
    if (pointer.tracked)
      ofGrid[index] = footprintOf(locate(derive(kernel, index, all), pointer.value), pointer,
                                  clausesFor(pointer, all, true, sharing));
    if (filtered) {
      doubtWrites(ofGrid[index]);
      stamps.push_back(std::make_shared<Stamps>(kernel, index, pointer.value));
    }
  }
  byGrid = unionOf(ofGrid);
}

Footprint LaunchFootprints::of(const BlockSet &blocks, Sharing sharing) const {
  if (blocks == BlockSet{grid()})
    return ofGrid;
  Footprint footprint(hostPointers.size());
  for (uint32_t index = 0; index < hostPointers.size(); ++index) {
    const HostPointer &pointer = hostPointers[index];
    if (ofGrid[index].span.empty())
      continue;
    footprint[index] = footprintOf(
        locate(derive(kernel, index, blocks), pointer.value), pointer,
        clausesFor(pointer, blocks, false, isComplete() ? sharing : Sharing::SeparateCopies));
    limitToWhole(footprint[index], ofGrid[index]);
    if (filtered)
      doubtWrites(footprint[index]);
  }
  return footprint;
}

Footprint LaunchFootprints::ofSurvivors(const BlockSet &survivors, const Footprint &around) const {
  Footprint footprint(hostPointers.size());
  for (uint32_t index = 0; index < hostPointers.size(); ++index) {
    const HostPointer &pointer = hostPointers[index];
    if (around[index].span.empty())
      continue;
    footprint[index] =
        footprintOf(stamps[index]->of(survivors), pointer,
                    clausesFor(pointer, survivors, false, Sharing::SeparateCopies), Gaps::Few);
    limitToWhole(footprint[index], around[index]);
  }
  return footprint;
}

void LaunchFootprints::widen(uint32_t pointer, bool writesToo) {
  if (beforeWidening.empty())
    beforeWidening = ofGrid;
  PointerFootprint &whole = ofGrid[pointer];
  whole.read = whole.hullOfSets();
  if (writesToo && !whole.written().empty()) {
    whole.unsure = whole.read;
    whole.sure = {};
  }
  whole.isWidened = true;
  byGrid = unionOf(ofGrid);
}

void LaunchFootprints::undoWidening() {
  if (beforeWidening.empty())
    return;
  ofGrid = std::exchange(beforeWidening, {});
  byGrid = unionOf(ofGrid);
}

void LaunchFootprints::narrowTo(const BlockSet &survivors) {
  for (uint32_t index = 0; index < hostPointers.size(); ++index) {
    const HostPointer &pointer = hostPointers[index];
    PointerFootprint &whole = ofGrid[index];
    if (!pointer.tracked || whole.unbounded)
      continue;
    PointerFootprint part =
        footprintOf(stamps[index]->of(survivors), pointer,
                    clausesFor(pointer, {grid()}, true, Sharing::SeparateCopies));
    if (part.unbounded)
      continue;
    // The sets stay coarse, since every part of the grid is compared with them.
    part.read = whole.read & part.span;
    part.sure = {};
    part.unsure = whole.unsure & part.span;
    whole = std::move(part);
  }
  byGrid = unionOf(ofGrid);
}

} // namespace memcuda
