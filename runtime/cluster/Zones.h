// Another rank keeps rank 0's data at a constant distance from its own addresses, in a few zones
// that are so wide that arrays never have to move. Only what is used takes memory.
#pragma once

#include "runtime/footprint/ByteSet.h"

#include <optional>

namespace memcuda::cluster {

/// Rank 0 chooses them, and they are the same for all ranks.
class Zones {
public:
  /// Adds a zone if `window` needs one. Returns false if it lies on the edge of one, or if
  /// there are no addresses for another.
  bool admit(ByteRange window);

  /// In the order in which they were added.
  std::vector<ByteRange> all;
  /// What every rank can still reserve.
  int64_t addressBytes = INT64_MAX;
};

/// The memory behind them on another rank.
class ZoneMemory {
public:
  void add(ByteRange zone);
  /// From rank 0's address to this rank's. Nothing outside the zones.
  std::optional<int64_t> distanceAt(Address address) const;
  /// Gives a range of rank 0's its memory, and returns where that is.
  ByteRange back(ByteRange range);
  void freeAll();

private:
  struct Zone {
    ByteRange range;
    int64_t distance;
  };

  std::vector<Zone> zones;
  /// In this rank's addresses.
  ByteSet backed;
};

} // namespace memcuda::cluster
