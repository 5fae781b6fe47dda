#include "runtime/planning/Layout.h"

#include "runtime/support/Arithmetic.h"

#include <map>

namespace memcuda {
namespace {

using Arrays = std::map<uint32_t, ByteRange>;

Arrays arraysOf(const LaunchFootprints &launch, const std::vector<PointerTraits> &traits,
                const std::vector<ByteRange> &spans) {
  const std::vector<HostPointer> &pointers = launch.pointers();
  Arrays arrays;
  for (size_t index = 0; index < pointers.size(); ++index) {
    ByteRange &array = arrays[traits[index].array];
    array = hull(array, spans[index]);
    if (traits[index].ordered)
      array = hull(array, {pointers[index].value, pointers[index].value + 1});
  }
  return arrays;
}

/// Arrays that overlap are one piece of memory.
ByteSet join(const Arrays &arrays) {
  std::vector<ByteRange> ranges;
  ranges.reserve(arrays.size());
  for (const auto &[number, range] : arrays)
    ranges.push_back(range);
  return ByteSet(std::move(ranges));
}

} // namespace

std::vector<ByteRange> spansOf(std::span<const Footprint> parts) {
  std::vector<ByteRange> spans(parts.front().size());
  for (const Footprint &part : parts)
    for (size_t pointer = 0; pointer < part.size(); ++pointer)
      spans[pointer] = hull(spans[pointer], part[pointer].span);
  return spans;
}

ByteSet windowRanges(const LaunchFootprints &launch, const std::vector<PointerTraits> &traits,
                     const std::vector<ByteRange> &spans) {
  return join(arraysOf(launch, traits, spans));
}

Layout layOut(const LaunchFootprints &launch, const std::vector<PointerTraits> &traits,
              const std::vector<ByteRange> &spans, const ByteSet &unsure,
              const Residents &residents) {
  const std::vector<HostPointer> &pointers = launch.pointers();
  Layout layout;
  for (const abi::Pointer &pointer : launch.inputs().table.pointers)
    layout.alignment = std::max(layout.alignment, static_cast<int64_t>(pointer.alignment));

  Arrays arrays = arraysOf(launch, traits, spans);
  for (ByteRange range : join(arrays)) {
    Window window = {.host = range, .home = residents.homeOf(range)};
    if (window.home) {
      window.device = Place::at(range.begin + window.home->distance);
    } else {
      window.device = {alignLike(layout.bytes, range.begin, layout.alignment)};
      layout.bytes = window.device.value + range.size();
    }
    layout.windows.push_back(window);
  }
  for (Window &window : layout.windows) {
    constexpr int64_t vectorBytes = 64;
    window.snapshotted = (unsure & window.host).hull();
    window.snapshot = {alignLike(layout.bytes, window.snapshotted.begin, vectorBytes)};
    if (!window.snapshotted.empty())
      layout.bytes = window.snapshot.value + window.snapshotted.size();
  }

  layout.pointers.resize(pointers.size());
  for (size_t index = 0; index < pointers.size(); ++index) {
    ByteRange array = arrays[traits[index].array];
    if (array.empty())
      continue;
    Window &window = *std::ranges::find_if(
        layout.windows, [&](const Window &candidate) { return candidate.host.contains(array); });
    window.doubtful = window.doubtful || traits[index].doubtful;
    layout.pointers[index] = window.placeOf(pointers[index].value);
  }
  return layout;
}

} // namespace memcuda
