// A graph of steps that carries out some blocks of a launch. It holds offsets, not resources: the
// executor supplies one block of device memory, and a pinned slot for each step.
#pragma once

#include "runtime/devices/BlockList.h"
#include "runtime/devices/Rows.h"
#include "runtime/footprint/ByteSet.h"
#include "runtime/memory/Directory.h"

#include <memory>
#include <optional>
#include <vector>

namespace memcuda {

/// A place in device memory: an offset in the plan's block, or the address of kept data.
struct Place {
  int64_t value = 0;
  bool inBlock = true;

  static Place at(Address address) { return {address, false}; }
  Place operator+(int64_t bytes) const { return {value + bytes, inBlock}; }
};

/// A copy between host bytes and device memory.
struct Transfer {
  ByteRange host;
  Place device;
  /// Where it is staged in the slot. Pinned bytes are not staged.
  std::optional<int64_t> slot;
  /// The host bytes need not exist.
  bool doubtful = false;

  Transfer partIn(ByteRange range) const {
    int64_t skipped = range.begin - host.begin;
    return {range, device + skipped, slot ? std::optional(*slot + skipped) : slot, doubtful};
  }
};

/// Sets uploaded bytes aside on the device, to tell later which of them a kernel changed.
struct Snapshot {
  Place from;
  Place to;
  int64_t bytes = 0;
};

/// Compares device memory with its snapshot, into a mask in the slot with a bit per byte.
struct Comparison {
  Place device;
  Place snapshot;
  int64_t mask = 0;
  int64_t bytes = 0;
};

/// Writes downloaded bytes from the slot to the host.
struct Merge {
  ByteRange host;
  int64_t slot = 0;

  // With one of these, only the bytes that changed are written.

  /// The number, in the slot, of the first byte's bit in a mask.
  std::optional<int64_t> maskBit;
  /// Where the slot still holds what was uploaded.
  std::optional<int64_t> uploaded;
  /// The host still holds what was uploaded.
  bool unlessEqual = false;

  /// With a mask: a value of this many bytes is written whole, in one store, if any of it changed.
  uint8_t valueBytes = 1;

  Merge partIn(ByteRange range) const {
    Merge part = *this;
    int64_t skipped = range.begin - host.begin;
    for (std::optional<int64_t> *baseline : {&part.maskBit, &part.uploaded})
      if (*baseline)
        **baseline += skipped;
    part.slot += skipped;
    part.host = range;
    return part;
  }
};

/// Short ranges of one window, which move as a RowBundle.
struct Bundle {
  std::vector<Row> rows;
  /// What they hold, and what they take.
  int64_t bytes = 0;
  uint32_t cellCount = 0;
  /// Where address 0 would be in device memory, and in the snapshot. An upload with a snapshot
  /// takes it too, and a download writes only the bytes that differ from it.
  Place device;
  std::optional<Place> snapshot;
  /// The host bytes need not exist.
  bool doubtful = false;
  /// Where it starts in the slot. Its rows come first, then its cells, then its mask.
  int64_t slot = 0;

  int64_t cellsInSlot() const { return slot + std::ssize(rows) * int64_t{sizeof(Row)}; }
  int64_t maskInSlot() const { return cellsInSlot() + int64_t{cellCount} * cellBytes; }
};

/// Blocks that run in one launch, and the device memory for their list.
struct ListRun {
  BlockList list;
  Place room;
};

/// Its parts happen in the order of the members. A step with none only joins other steps.
struct Step {
  std::vector<WorkId> after;

  std::vector<Transfer> uploads;
  std::vector<Bundle> bundlesUp;
  std::vector<Snapshot> snapshots;
  BlockSet gpuBlocks;
  std::optional<ListRun> listed;
  std::vector<Comparison> comparisons;
  std::vector<Transfer> downloads;
  std::vector<Bundle> bundlesDown;
  std::vector<Merge> merges;

  /// In a plan with `offers`: the one without which this step is left out.
  uint32_t offer = 0;

  bool isUpload() const { return !uploads.empty() || !bundlesUp.empty(); }
  bool isStaged() const {
    auto hasSlot = [](const Transfer &transfer) { return transfer.slot.has_value(); };
    return std::ranges::any_of(uploads, hasSlot) || std::ranges::any_of(downloads, hasSlot) ||
           !bundlesUp.empty() || !bundlesDown.empty();
  }
  bool needsGpu() const {
    return isUpload() || !gpuBlocks.empty() || listed || !downloads.empty() || !bundlesDown.empty();
  }
};

/// A chunk that the GPU runs only if the CPU has not got to it first.
struct Offer {
  uint64_t blocks = 0;
  /// The step that ends it, which only joins others.
  WorkId end = noWork;
};

struct Outline;

struct Plan {
  /// Each comes after the steps that it depends on.
  std::vector<Step> steps;
  int64_t deviceBytes = 0;
  int64_t deviceAlignment = pageBytes;
  /// Per pointer of the kernel: where it points in device memory, or nothing to leave it alone.
  /// The place may be outside the block, since only the bytes that are touched have room there.
  std::vector<std::optional<Place>> pointers;

  /// For a launch that the CPU works on too. They go from the last block towards the first, and a
  /// plan is sound if it stops after any of them.
  std::vector<Offer> offers;
  /// The CPU must wait, since results could not be merged with its own.
  bool excludesCpu = false;

  /// A launch with a filter has this instead of steps, which are made as its survivors are found.
  std::shared_ptr<const Outline> outline;
};

} // namespace memcuda
