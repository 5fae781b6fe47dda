// A kernel, and a call of it.
#pragma once

#include "runtime/abi/KernelTable.h"
#include "runtime/abi/Unit.h"
#include "runtime/footprint/BlockSet.h"
#include "runtime/footprint/ByteSet.h"

#include <optional>
#include <span>
#include <vector>

namespace memcuda {

/// A `__device__` or `__constant__` variable.
struct KernelVariable {
  /// What the program passes to `cudaMemcpyToSymbol`. Null if the GPU's code has no such variable.
  const void *symbol = nullptr;
  /// What CPU kernels use. Empty if there is none.
  std::span<std::byte> storage;
};

/// It is the same in every process of one binary.
struct KernelNumber {
  /// Of a library that was loaded after the job began.
  static constexpr uint32_t lateUnit = UINT32_MAX;

  uint32_t unit = lateUnit;
  uint32_t kernel = 0;
};

struct Kernel {
  const abi::KernelTable *table = nullptr;
  /// What the program passes to `cudaLaunchKernel`.
  const void *function = nullptr;
  /// May be null.
  abi::CpuKernel onCpu = nullptr;
  /// All of its unit's.
  std::span<const KernelVariable> variables;
  /// The CPU version for MEMCUDA_CHECK. An older object has none.
  abi::CpuKernel checked = nullptr;
  /// As in abi::AutomaticUnit.
  bool runsUnannotated = false;
  KernelNumber number;
};

class Filter;
class SiteRecord;

/// A launch as a value. Its arguments are packed as the kernel's table says.
struct KernelCall {
  BlockBox blocks() const { return part.value_or(BlockBox{.extent = shape.grid}); }
  Address pointerAt(uint32_t offset) const;
  void movePointer(uint32_t offset, int64_t distance);

  const Kernel *kernel = nullptr;
  Shape shape;
  std::vector<std::byte> arguments;
  /// As in abi::CpuBlocks.
  bool exclusiveAtomics = false;
  /// May be null. Whoever is given blocks to run applies it first.
  Filter *filter = nullptr;
  /// Set if a queue may run the whole grid's threads in blocks of another shape.
  SiteRecord *tunedFor = nullptr;
  /// Set if it stands for only these blocks, because other devices run the rest. Every route takes
  /// them for the whole grid, so a GPU must be able to cut this kernel.
  std::optional<BlockBox> part;
};

/// Runs the blocks on this thread, on the memory that the arguments point at.
void runOnCpu(const KernelCall &call, const BlockSet &blocks);

} // namespace memcuda
