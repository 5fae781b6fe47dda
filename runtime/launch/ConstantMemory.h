// Values that a footprint depends on and that lie in memory: `*count`, or a `__constant__` width.
#pragma once

#include "runtime/devices/Gpu.h"
#include "runtime/footprint/Footprint.h"

#include <map>

namespace memcuda {

/// Earlier work in the stream must be complete.
class ConstantMemory : public LaunchMemory {
public:
  ConstantMemory(const Kernel &kernel, ProgramStream stream) : kernel(kernel), stream(stream) {}

  std::optional<uint64_t> load(Address address, unsigned bytes) override;
  Address variableAddress(uint32_t variable) override;

  /// From now on only values that were read already are known, so that all footprints agree.
  void freeze() { frozen = true; }
  /// Whether the launch may change a value that was read.
  bool isChangedBy(const Footprint &footprint) const;

private:
  std::optional<uint64_t> read(ByteRange range) const;

  const Kernel &kernel;
  ProgramStream stream;
  std::map<std::pair<Address, unsigned>, std::optional<uint64_t>> values;
  bool frozen = false;
};

} // namespace memcuda
