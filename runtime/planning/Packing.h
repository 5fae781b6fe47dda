// Packs transfers into steps that each fit one pinned slot.
#pragma once

#include "runtime/planning/Layout.h"
#include "runtime/planning/Plan.h"

#include <vector>

namespace memcuda {

class Packer {
public:
  struct Sizes {
    /// Array bytes staged by one step.
    int64_t staged;
    /// Pinned bytes moved by one step.
    int64_t direct;
  };

  /// Written ranges this close come back in one transfer. The gaps are not merged into the host.
  static constexpr int64_t shortGapBytes = 256;

  /// The slot that a step needs at most, masks and padding included.
  static constexpr int64_t slotBytesFor(int64_t staged) { return staged + staged / 8 + pageBytes; }

  /// `unsure` is what the whole plan may write but need not.
  Packer(const Layout &layout, std::vector<ByteRange> pinned, const ByteSet &unsure, Sizes sizes)
      : layout(layout), pinned(std::move(pinned)), unsure(unsure), sizes(sizes) {}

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
  void addMerges(const Window &window, const Transfer &download, const ByteSet &written);

  const Layout &layout;
  /// Registrations. CUDA refuses a copy that spans two, even if they touch.
  std::vector<ByteRange> pinned;
  const ByteSet &unsure;
  Sizes sizes;
  std::vector<Step> steps;
  int64_t slotUsed = 0;
  int64_t stagedUsed = 0;
  int64_t directUsed = 0;
};

} // namespace memcuda
