// Gives the host ranges that a launch touches their places in device memory.
#pragma once

#include "runtime/footprint/Footprint.h"
#include "runtime/planning/Plan.h"
#include "runtime/planning/Residents.h"

#include <optional>
#include <vector>

namespace memcuda {

/// What planning knows about a pointer besides its footprint.
struct PointerTraits {
  /// Pointers with the same number point into one array, and keep their distance.
  uint32_t array = 0;
  /// The kernel compares it with a pointer into another array, so their order is kept.
  bool ordered = false;
  /// The registered memory around it, if any.
  ByteRange pinned;
  /// Some of its footprint need not exist.
  bool doubtful = false;
};

/// A host range and its image in device memory.
struct Window {
  ByteRange host;
  Place device;
  /// The part that has room for a snapshot.
  ByteRange snapshotted;
  Place snapshot;
  bool doubtful = false;
  /// Only for kept data.
  const Home *home = nullptr;

  Place placeOf(Address address) const { return device + (address - host.begin); }
  Place snapshotOf(Address address) const { return snapshot + (address - snapshotted.begin); }
};

struct Layout {
  /// Disjoint, in address order.
  std::vector<Window> windows;
  /// As in Plan.
  std::vector<std::optional<Place>> pointers;
  int64_t bytes = 0;
  int64_t alignment = pageBytes;
};

/// Per pointer, what a copy must span for all the parts.
std::vector<ByteRange> spansOf(std::span<const Footprint> parts);

/// The host ranges that each become a window. `spans` has an entry per pointer.
ByteSet windowRanges(const LaunchFootprints &launch, const std::vector<PointerTraits> &traits,
                     const std::vector<ByteRange> &spans);

/// Windows that have no home go in one block, as do the snapshots of `unsure`.
Layout layOut(const LaunchFootprints &launch, const std::vector<PointerTraits> &traits,
              const std::vector<ByteRange> &spans, const ByteSet &unsure,
              const Residents &residents);

} // namespace memcuda
