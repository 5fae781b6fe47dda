// A kernel given as text, launched on arrays that have no memory, with its footprints in words.
#pragma once

#include "runtime/footprint/Footprint.h"

namespace memcuda::test {

class Launch : public LaunchMemory {
public:
  /// `numbers` are the values of the parameters that hold no pointer.
  Launch(std::string_view source, Dim3 grid, Dim3 block, const std::vector<int64_t> &numbers = {});

  /// Makes pointer number `pointer` lead to the given word of the first one's array.
  void alias(size_t pointer, int64_t word);

  /// Such as `x: reads [0, 8); y: may write [0, 8)`, counting words of four bytes. A set of many
  /// ranges shows as its hull and their number. `about` marks a footprint that is not exact.
  std::string whole() { return of({.extent = shape.grid}); }
  std::string of(const BlockBox &box);

  abi::KernelTable table;
  /// What the kernel finds in the first word of any variable.
  std::optional<uint64_t> variableValue;

private:
  std::optional<uint64_t> load(Address address, unsigned bytes) override;
  Address variableAddress(uint32_t variable) override;

  Shape shape;
  std::vector<std::byte> arguments;
  std::vector<HostPointer> pointers;
};

} // namespace memcuda::test
