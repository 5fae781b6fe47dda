// Sums, histograms, minima and their like: memory that a kernel only changes with atomics whose
// results it ignores. The CPU's threads work on private copies, which are folded in at the end.
#pragma once

#include "runtime/devices/Kernel.h"
#include "runtime/footprint/Footprint.h"

#include <memory>

namespace memcuda {

class Reductions {
public:
  Reductions() = default;
  explicit Reductions(const LaunchFootprints &launch);

  /// Per pointer: whether it leads to one.
  const std::vector<bool> &pointers() const { return isReduced; }
  /// What one private copy takes.
  int64_t bytes() const;
  /// The host bytes that `foldIn` may change.
  ByteSet values() const;
  /// Whether the kernel has no other atomics on global memory.
  bool coverAllAtomics() const { return coversAll; }

  /// A call whose reductions go to memory of its own, and start from nothing.
  struct Copy {
    KernelCall call;
    std::vector<std::unique_ptr<std::byte[]>> memory;
    /// Per array: from a host address to its place in the copy.
    std::vector<int64_t> distances;
  };
  Copy makeCopy(const KernelCall &call) const;
  /// Each pointer that leads into the copy, and its memory there.
  std::vector<std::pair<uint32_t, ByteRange>> spansIn(const Copy &copy) const;
  /// Values that the copy has not changed are neither read nor written.
  void foldIn(const Copy &copy) const;

private:
  /// The values that get one kind of atomic.
  struct Part {
    abi::Fold fold;
    uint32_t valueBytes;
    ByteSet bytes;
  };

  struct Array {
    uint32_t pointer;
    ByteRange span;
    std::vector<Part> parts;
  };

  static std::optional<Array> arrayOf(const LaunchFootprints &launch, uint32_t pointer);

  std::vector<Array> arrays;
  std::vector<bool> isReduced;
  bool coversAll = false;
};

} // namespace memcuda
