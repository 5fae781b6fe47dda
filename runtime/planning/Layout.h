// Gives the host ranges that a launch touches their places in one block of device memory.
#pragma once

#include "runtime/footprint/Footprint.h"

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
  int64_t device = 0;
  /// The part that has room for a snapshot.
  ByteRange snapshotted;
  int64_t snapshot = 0;
  bool doubtful = false;

  int64_t deviceOffset(Address address) const { return device + (address - host.begin); }
  int64_t snapshotOffset(Address address) const { return snapshot + (address - snapshotted.begin); }
};

struct Layout {
  /// Disjoint, in address order.
  std::vector<Window> windows;
  /// As in Plan.
  std::vector<std::optional<int64_t>> pointers;
  int64_t bytes = 0;
  int64_t alignment = pageBytes;
};

/// `spans` has an entry per pointer. `unsure` needs snapshots.
Layout layOut(const LaunchFootprints &launch, const std::vector<PointerTraits> &traits,
              const std::vector<ByteRange> &spans, const ByteSet &unsure);

} // namespace memcuda
