// A few bytes that any block may store to and none reads, as in `if (moved) *changed = true`. Any
// one store may win, so each part of a launch can have a copy of its own.
#pragma once

#include "runtime/devices/Kernel.h"
#include "runtime/footprint/Footprint.h"

namespace memcuda::spread {

struct Flag {
  uint32_t pointer = 0;
  ByteRange bytes;
  uint8_t valueBytes = 1;
};

std::vector<Flag> flagsOf(const LaunchFootprints &launch);

class FlagCopy {
public:
  /// Makes the call use it.
  FlagCopy(const Flag &flag, KernelCall &call);

  ByteRange range() const { return {flag.bytes.begin + distance, flag.bytes.end + distance}; }
  /// Takes the host's value, which must be current.
  void fill();
  /// Stores the values that have changed since.
  void merge() const;

  Flag flag;

private:
  std::vector<std::byte> memory;
  int64_t distance;
  std::vector<std::byte> before;
};

} // namespace memcuda::spread
