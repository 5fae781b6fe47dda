// A graph of steps that carries out some blocks of a launch. It holds offsets, not resources: the
// executor supplies one block of device memory, and a pinned slot for each step.
#pragma once

#include "runtime/footprint/BlockSet.h"
#include "runtime/footprint/ByteSet.h"
#include "runtime/memory/Directory.h"

#include <optional>
#include <vector>

namespace memcuda {

/// A copy between host bytes and device memory.
struct Transfer {
  ByteRange host;
  int64_t device = 0;
  /// Where it is staged in the slot. Pinned bytes are not staged.
  std::optional<int64_t> slot;
  /// The host bytes need not exist.
  bool doubtful = false;
};

/// Sets uploaded bytes aside on the device, to tell later which of them a kernel changed.
struct Snapshot {
  int64_t from = 0;
  int64_t to = 0;
  int64_t bytes = 0;
};

/// Compares device memory with its snapshot, into a mask in the slot with a bit per byte.
struct Comparison {
  int64_t device = 0;
  int64_t snapshot = 0;
  int64_t mask = 0;
  int64_t bytes = 0;
};

/// Writes downloaded bytes from the slot to the host.
struct Merge {
  ByteRange host;
  int64_t slot = 0;
  /// If set, only the bytes that changed are written. It numbers the first byte's bit in the slot.
  std::optional<int64_t> maskBit;
};

/// Its parts happen in the order of the members. A step with none only joins other steps.
struct Step {
  std::vector<WorkId> after;

  std::vector<Transfer> uploads;
  std::vector<Snapshot> snapshots;
  BlockSet gpuBlocks;
  std::vector<Comparison> comparisons;
  std::vector<Transfer> downloads;
  std::vector<Merge> merges;
  /// These run in place.
  BlockSet cpuBlocks;

  bool needsGpu() const { return !uploads.empty() || !gpuBlocks.empty() || !downloads.empty(); }
};

struct Plan {
  /// Each comes after the steps that it depends on.
  std::vector<Step> steps;
  int64_t deviceBytes = 0;
  int64_t deviceAlignment = pageBytes;
  /// Per pointer of the kernel: where it points in device memory, or nothing to leave it alone.
  /// The place may be outside the block, since only the bytes that are touched have room there.
  std::vector<std::optional<int64_t>> pointers;
};

} // namespace memcuda
