#include "runtime/launch/InPlace.h"

#include "runtime/launch/Machine.h"

namespace memcuda {
namespace {

struct BriefPins {
  std::mutex turn;
  std::mutex mutex;
  ByteSet bytes;
};

BriefPins &briefPins() {
  static BriefPins &pins = *new BriefPins;
  return pins;
}

void setBrieflyPinned(const ByteSet &bytes) {
  std::scoped_lock lock(briefPins().mutex);
  briefPins().bytes = bytes;
}

} // namespace

bool isBrieflyPinned(Address address) {
  std::scoped_lock lock(briefPins().mutex);
  return !briefPins().bytes.overlapping({address, address + 1}).empty();
}

InPlace::InPlace(Gpu &gpu, Analysis &analysis)
    : gpu(gpu), analysis(analysis), turn(briefPins().turn) {}

InPlace::~InPlace() {
  registrations.clear();
  setBrieflyPinned({});
}

bool InPlace::addWhatCannotMove(Counters &counters) {
  Touched targets;
  if (analysis.obstacles.followsHostPointers)
    targets = analysis.arguments.sectionsTouched();
  const std::vector<HostPointer> &pointers = analysis.arguments.pointers;
  std::vector<bool> chosen(pointers.size());
  if (!analysis.footprints)
    return add(chosen, targets, {}, counters);
  ByteSet reachable = targets.all();
  for (size_t index = 0; index < pointers.size(); ++index) {
    ByteRange around = {pointers[index].value - 1, pointers[index].value + 1};
    chosen[index] = analysis.footprints->inputs().table.pointers[index].escapes ||
                    reachable.intersects(hull(analysis.footprints->whole()[index].span, around));
  }
  return add(chosen, targets, {analysis.footprints->grid()}, counters);
}

bool InPlace::addWidestArray(const BlockSet &blocks, Counters &counters) {
  const LaunchFootprints &footprints = *analysis.footprints;
  BlockBox smallest = footprints.inputs().table.chunkObstacle
                          ? blocks.front()
                          : middleSlice(blocks.front(), 1, rowMajor);
  Footprint sample = footprints.of({smallest}, Sharing::SeparateCopies);
  auto widest = std::ranges::max_element(sample, {}, [](auto &each) { return each.span.size(); });
  if (widest->span.empty())
    return false;
  std::vector<bool> chosen(sample.size());
  chosen[widest - sample.begin()] = true;
  return add(chosen, {}, blocks, counters);
}

/// Pointers into one piece of memory move together, and so do those whose order shows.
void InPlace::addCompanions(std::vector<bool> &pointers) const {
  const Footprint &whole = analysis.footprints->whole();
  std::vector<PointerTraits> traits = analysis.traits();
  auto belongTogether = [&](size_t first, size_t second) {
    return traits[first].array == traits[second].array ||
           (traits[first].ordered && traits[second].ordered) ||
           !intersect(whole[first].span, whole[second].span).empty();
  };
  for (size_t round = 0; round < pointers.size(); ++round)
    for (size_t first = 0; first < pointers.size(); ++first)
      for (size_t second = 0; second < pointers.size() && pointers[first]; ++second)
        pointers[second] = pointers[second] || belongTogether(first, second);
}

bool InPlace::add(std::vector<bool> pointers, Touched touched, const BlockSet &blocks,
                  Counters &counters) {
  ByteSet spans = touched.all();
  if (analysis.footprints) {
    addCompanions(pointers);
    Footprint footprint = analysis.footprints->of(blocks, Sharing::SeparateCopies);
    std::vector<Touched> parts = {touched};
    for (size_t index = 0; index < pointers.size(); ++index) {
      if (!pointers[index])
        continue;
      // Only a copy can be padded.
      if (analysis.strays[index])
        return false;
      parts.push_back({footprint[index].read, footprint[index].sure, footprint[index].unsure});
      spans |= footprint[index].span;
    }
    touched = unionOf(parts);
  }

  // Ranges this close share a page, or may.
  ByteSet written = touched.written();
  for (ByteRange range : spans.withGapsClosed(pageBytes) - pinned)
    if (!pin(range, written.intersects(range)))
      return false;
  works.emplace_back(touched.all(), written);
  analysis.leaveInPlace(pointers);
  counters.bytesToGpu += touched.read.bytes();
  counters.bytesFromGpu += written.bytes();
  return true;
}

bool InPlace::pin(ByteRange range, bool isWritten) {
  // The program may have registered parts of it, and CUDA only tells where when it is asked.
  while (!range.empty()) {
    MemoryRegion region = classify(range.begin);
    if (region.kind == MemoryKind::Pageable)
      break;
    range.begin = static_cast<Address>(region.end);
  }
  if (range.empty())
    return true;
  setBrieflyPinned(pinned | range);
  Gpu::Pinning result = gpu.pinProgramMemory({bytesAt(range.begin), bytesAt(range.end)}, isWritten);
  if (result.registration) {
    registrations.push_back(std::move(result.registration));
    pinned |= range;
    return true;
  }
  setBrieflyPinned(pinned);
  if (!result.overlapsAnother)
    return false;
  // A page that holds a registered byte can be reached as a whole.
  Address middle = alignUp(range.begin + range.size() / 2 - pageBytes / 2, pageBytes);
  if (middle <= range.begin)
    middle += pageBytes;
  return middle >= range.end ||
         (pin({range.begin, middle}, isWritten) && pin({middle, range.end}, isWritten));
}

void InPlace::finish() { std::ranges::for_each(works, &residency::HostWork::finish); }

} // namespace memcuda
