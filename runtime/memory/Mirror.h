// Device memory for kept data, at a constant distance from the host's addresses.
//
// Addresses are reserved for a wide zone around the data, and memory is put behind them as it is
// needed. So ranges that overlap or grow never have to move, and pointers into them stay valid.
#pragma once

#include "runtime/footprint/ByteSet.h"
#include "runtime/memory/DevicePool.h"

#include <map>
#include <optional>

namespace memcuda {

/// Not thread-safe. All ranges are in host addresses.
class Mirror {
public:
  /// A piece of device memory, which comes and goes as one.
  struct Backing {
    ByteRange host;
    uint64_t lastUse = 0;
    std::shared_ptr<void> memory;
    /// A bit for each other GPU that can reach it, by their numbers.
    uint64_t openTo = 0;
  };

  /// Its memory counts against the pool's limit.
  Mirror(Gpu &gpu, DevicePool &pool);
  ~Mirror();
  Mirror(const Mirror &) = delete;
  Mirror &operator=(const Mirror &) = delete;

  /// From host to device addresses, if one zone holds all of `range`.
  std::optional<int64_t> distanceOf(ByteRange range) const;
  /// The zones that `range` runs out of. They must lose their backings before `addZone`.
  ByteRange zonesCrossedBy(ByteRange range) const;
  bool addZone(ByteRange range);

  /// The backings that `range` still needs.
  std::vector<ByteRange> missingBackings(ByteRange range) const;
  /// Null if there is no memory for it.
  Backing *back(ByteRange missing);
  /// No work may be using it.
  void drop(const Backing &backing);
  std::vector<Backing *> backingsOf(ByteRange range);

  ByteRange inGranules(ByteRange range) const;

private:
  struct Zone {
    ByteRange host;
    std::shared_ptr<std::byte> device;

    int64_t distance() const { return addressOf(device.get()) - host.begin; }
  };

  Gpu &gpu;
  DevicePool &pool;
  const int64_t granule;
  std::vector<Zone> zones;
  /// By their ends.
  std::map<Address, Backing> backings;
};

} // namespace memcuda
