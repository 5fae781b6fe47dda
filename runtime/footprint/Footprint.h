// The host bytes that a set of blocks touches: what the kernel's code says, limited and completed
// by the launch's clauses and known allocations.
#pragma once

#include "runtime/footprint/Case.h"

#include <memcuda/launch.h>

#include <functional>
#include <memory>

namespace memcuda {

struct Section {
  abi::Intent intent = abi::Intent::In;
  /// For a per-block section, the bytes of all blocks.
  ByteSet bytes;
  /// Set for a per-block section.
  std::function<ByteRange(Dim3 block)> ofBlock;
};

/// What the host knows about one of a kernel's pointers.
struct HostPointer {
  Address value = 0;
  /// False for device and managed pointers, which get no footprint.
  bool tracked = true;
  /// Empty if unknown.
  ByteRange allocation;
  std::vector<const Section *> sections;
  /// The kept range around it. It bounds only the accesses that nothing else does.
  ByteRange kept;
};

struct PointerFootprint {
  /// Bytes whose old values may be needed. It may be too large.
  ByteSet read;
  /// Bytes that are written for certain. It may be too small.
  ByteSet sure;
  /// The other bytes that may be written. It may be too large.
  ByteSet unsure;
  /// What a copy of the memory must span. Reads past a clause or an allocation widen it.
  ByteRange span;

  /// The ends of what is certainly read and written, before any clipping.
  ByteRange certainReads;
  ByteRange certainWrites;
  /// Whether some of `read` and `unsure` is a guess that no clause or allocation vouches for. Such
  /// memory need not exist.
  bool doubtful = false;
  /// Whether `read` and `unsure` may have bytes that the program does not take for the kernel's.
  bool isLoose = false;
  /// Whether a certain access lies outside the clauses or the allocation.
  bool readsOutside = false;
  bool writesOutside = false;
  bool hasAtomics = false;
  /// Whether the kept range had to bound an access.
  bool reliesOnKept = false;
  bool isWidened = false;
  /// An access that nothing bounds. The sets above leave it out.
  const abi::Access *unbounded = nullptr;
  /// An access through a pointer that was loaded from this memory. They leave it out too.
  const abi::Access *indirect = nullptr;

  ByteSet written() const { return sure | unsure; }
  ByteRange hullOfSets() const { return hull(read.hull(), hull(sure.hull(), unsure.hull())); }
};

/// One entry per pointer of the kernel's table.
using Footprint = std::vector<PointerFootprint>;

/// The footprints of all of a kernel's pointers as one, since they may overlap.
struct Touched {
  ByteSet read;
  ByteSet sure;
  ByteSet unsure;

  /// What must be current before the kernel starts.
  ByteSet needed() const { return read | unsure; }
  ByteSet written() const { return sure | unsure; }
  ByteSet all() const { return read | sure | unsure; }
};

/// `parts` is a Footprint, or a list of Touched.
template <class Part> Touched unionOf(std::vector<Part> parts) {
  auto gather = [&](ByteSet Part::*member) {
    std::vector<ByteSet> sets;
    for (Part &part : parts)
      if (!(part.*member).empty())
        sets.push_back(std::move(part.*member));
    return unite(std::move(sets));
  };
  Touched all = {gather(&Part::read), gather(&Part::sure), gather(&Part::unsure)};
  all.unsure -= all.sure;
  return all;
}

/// A whole-array `out` clause promises that some block writes each byte, but not which one. So it
/// only helps when all the blocks work on one copy of the memory.
enum class Sharing { AllBlocksOneCopy, SeparateCopies };

class Stamps;

class LaunchFootprints {
public:
  /// With a filter, any block may be rejected. So only `ofSurvivors` has sure writes.
  LaunchFootprints(const KernelInputs &inputs, std::vector<HostPointer> pointers,
                   bool isFiltered = false);

  const Footprint &whole() const { return ofGrid; }
  const Touched &touched() const { return byGrid; }
  /// Never larger than `whole`.
  Footprint of(const BlockSet &blocks, Sharing sharing) const;

  // These are for a launch with a filter. Survivors are one box, or runs along x.

  /// `around` is the footprint of a box that holds them.
  Footprint ofSurvivors(const BlockSet &survivors, const Footprint &around) const;
  /// Given all of them, forgets what lies beyond the ends of their bytes.
  void narrowTo(const BlockSet &survivors);

  /// Makes a pointer's gaps count as read, and perhaps as bytes that may be written. Every part of
  /// the grid then has the whole's footprint.
  void widen(uint32_t pointer, bool writesToo);
  /// For a launch whose data does not stay on the GPU after all.
  void undoWidening();

  const KernelInputs &inputs() const { return kernel; }
  const std::vector<HostPointer> &pointers() const { return hostPointers; }
  BlockBox grid() const { return kernel.part.value_or(BlockBox{.extent = kernel.shape.grid}); }

private:
  /// Whether all the blocks of the grid run, and run here.
  bool isComplete() const { return !filtered && !kernel.part; }

  KernelInputs kernel;
  std::vector<HostPointer> hostPointers;
  Footprint ofGrid;
  /// Empty unless some pointer is widened.
  Footprint beforeWidening;
  Touched byGrid;
  bool filtered;
  std::vector<std::shared_ptr<Stamps>> stamps;
};

/// The bytes of a per-block section for `blocks`.
ByteSet sectionBytes(const std::function<ByteRange(Dim3)> &ofBlock, const BlockSet &blocks);

} // namespace memcuda
