#include "runtime/planning/Layout.h"

#include "runtime/support/Arithmetic.h"

#include <map>

namespace memcuda {

Layout layOut(const LaunchFootprints &launch, const std::vector<PointerTraits> &traits,
              const std::vector<ByteRange> &spans, const ByteSet &unsure) {
  const std::vector<HostPointer> &pointers = launch.pointers();
  Layout layout;
  std::map<uint32_t, ByteRange> arrays;
  for (size_t index = 0; index < pointers.size(); ++index) {
    ByteRange &array = arrays[traits[index].array];
    array = hull(array, spans[index]);
    if (traits[index].ordered)
      array = hull(array, {pointers[index].value, pointers[index].value + 1});
    auto inspected = static_cast<int64_t>(launch.inputs().table.pointers[index].alignment);
    layout.alignment = std::max(layout.alignment, inspected);
  }

  // Arrays that overlap are one piece of memory.
  std::vector<ByteRange> ranges;
  ranges.reserve(arrays.size());
  for (const auto &[number, range] : arrays)
    ranges.push_back(range);
  for (ByteRange range : ByteSet(std::move(ranges))) {
    Window window = {range, alignLike(layout.bytes, range.begin, layout.alignment)};
    layout.bytes = window.device + range.size();
    layout.windows.push_back(window);
  }
  for (Window &window : layout.windows) {
    constexpr int64_t vectorBytes = 64;
    window.snapshotted = (unsure & window.host).hull();
    window.snapshot = alignLike(layout.bytes, window.snapshotted.begin, vectorBytes);
    if (!window.snapshotted.empty())
      layout.bytes = window.snapshot + window.snapshotted.size();
  }

  layout.pointers.resize(pointers.size());
  for (size_t index = 0; index < pointers.size(); ++index) {
    ByteRange array = arrays[traits[index].array];
    if (array.empty())
      continue;
    Window &window = *std::ranges::find_if(
        layout.windows, [&](const Window &candidate) { return candidate.host.contains(array); });
    window.doubtful = window.doubtful || traits[index].doubtful;
    layout.pointers[index] = window.deviceOffset(pointers[index].value);
  }
  return layout;
}

} // namespace memcuda
