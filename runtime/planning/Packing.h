// Packs transfers into steps that each fit one pinned slot.
#pragma once

#include "runtime/planning/Layout.h"
#include "runtime/planning/Plan.h"
#include "runtime/support/Arithmetic.h"

#include <vector>

namespace memcuda {

class Packer {
public:
  /// Smaller pinned ranges are staged, since a slot's worth of them then moves at once.
  static constexpr int64_t leastDirectBytes = 16 * KiB;

  struct Sizes {
    /// Array bytes staged by one step.
    int64_t staged;
    /// Pinned bytes moved by one step.
    int64_t direct;
    int64_t leastDirect = leastDirectBytes;

    /// For a user who has set the size of the chunks.
    Sizes limitedTo(int64_t chunkBytes) const {
      int64_t piece = std::max(chunkBytes, pageBytes);
      return {std::min(staged, piece), piece, leastDirect};
    }
  };

  /// What tells whether a kernel changed a byte.
  enum class Baseline {
    /// A copy on the GPU.
    Snapshot,
    /// The slot, for a plan that is one step.
    Upload,
    /// The host's memory, where no other thread may have written it.
    Host,
  };

  struct Doubts {
    /// What the plan may write but need not, and downloads.
    ByteSet unsure;
    Baseline baseline = Baseline::Snapshot;
    /// These get a snapshot in their home when they are uploaded.
    ByteSet lasting;
  };

  /// Written ranges this close come back in one transfer. The gaps are not merged into the host.
  static constexpr int64_t shortGapBytes = 256;

  /// The slot that a step needs at most, masks and padding included.
  static constexpr int64_t slotBytesFor(int64_t staged) { return staged + staged / 8 + pageBytes; }

  Packer(const Layout &layout, std::vector<ByteRange> pinned, Doubts doubts, Sizes sizes)
      : layout(layout), pinned(std::move(pinned)), doubts(std::move(doubts)), sizes(sizes) {}

  void addUploads(const ByteSet &bytes);
  void addDownloads(const ByteSet &written);
  /// Adds to the last step, so that it runs between that step's uploads and its downloads.
  void addRun(BlockSet blocks);
  /// The steps made since the last call.
  std::vector<Step> take();

private:
  Step &current();
  void startStep();
  /// Takes room in the current step, or a new one, for the start of `range`.
  Transfer reserve(const Window &window, ByteRange range, bool direct);
  ByteSet directPart(const ByteSet &bytes) const;
  void addSnapshots(const Window &window, ByteRange uploaded);
  void addMerges(const Window &window, const Transfer &download, const ByteSet &written);
  void addMaskedMerges(const Window &window, const Transfer &download, const ByteSet &doubted);

  const Layout &layout;
  /// Registrations. CUDA refuses a copy that spans two, even if they touch.
  std::vector<ByteRange> pinned;
  Doubts doubts;
  Sizes sizes;
  std::vector<Step> steps;
  int64_t slotUsed = 0;
  int64_t stagedUsed = 0;
  int64_t directUsed = 0;
};

} // namespace memcuda
