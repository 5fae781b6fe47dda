// Why each byte may stay on a GPU, and where its current value is.
#pragma once

#include "runtime/memory/Directory.h"
#include "runtime/memory/Mapping.h"
#include "runtime/support/Sites.h"

#include <memcuda/unasked.h>

#include <deque>
#include <memory>
#include <optional>

namespace memcuda::residency {

/// A set of memories, with a bit for each.
using Memories = uint64_t;
constexpr Memories only(MemoryId memory) { return Memories{1} << memory; }

struct Claim {
  uint32_t keepingRegions = 0;
  uint32_t scratchRegions = 0;
  uint32_t keepingMaps = 0;
  uint32_t scratchMaps = 0;
  /// How many `use_device` statements may be writing it now.
  uint32_t openUses = 0;
  /// A region has left its copy back to a `map`, so even `discard` has to make it.
  bool isOwed = false;
  /// The text of the first section to keep it.
  const char *section = nullptr;
  /// The furthest end of the sections that keep it, which tells neighbouring arrays apart.
  Address sectionEnd = 0;
  /// The Stay that keeps it unasked.
  const abi::StayState *adopter = nullptr;
  /// Where the program has its device address. There it is never evicted, and gets the host's
  /// writes at once.
  Memories exposedIn = 0;
  /// Where a captured graph may write it at any time.
  Memories graphWritesIn = 0;

  bool isMapped() const { return keepingMaps + scratchMaps > 0; }
  bool isKept() const { return keepingRegions + scratchRegions > 0 || isMapped(); }
  bool isHeld() const { return isKept() || adopter; }
  bool operator==(const Claim &) const = default;
};

/// What wrote bytes that the host does not have yet, for statistics and errors.
struct Writer {
  SiteRecord &site;
  const std::string name;
};

/// The result lives as long as the process.
const Writer &writerOf(SiteRecord &site, const std::string &name);

/// Where evicted bytes wait. The program's own memory may hold writes that it has yet to announce.
struct Spill {
  explicit Spill(ByteRange host)
      : memory(host.size() + pageBytes),
        distance(addressOf(memory.data()) - host.begin / pageBytes * pageBytes) {}

  Mapping memory;
  int64_t distance;
};

/// How to tell which bytes to write when they go back to the host.
enum class Changed : uint8_t { All, WhereHostDiffers, WhereSnapshotDiffers };

struct Copies {
  /// Scratch that nothing has written is as good in one place as in another.
  static constexpr Memories everywhere = ~Memories{0};

  Memories holders = only(hostMemory);
  /// These mean something while the host is not a holder.
  Changed changed = Changed::All;
  const Writer *writer = nullptr;
  std::shared_ptr<const Spill> spill;
  /// The holder that wrote them, from which they go home. The others have them from there.
  MemoryId owner = hostMemory;

  bool isIn(MemoryId memory) const { return (holders & only(memory)) != 0; }
  bool isAway() const { return !isIn(hostMemory); }
  bool isOwnedBy(MemoryId memory) const { return isAway() && isIn(memory) && owner == memory; }
  bool operator==(const Copies &) const = default;
};

/// It remembers its latest changes, so that a prepared launch need only look at those.
class Ledger {
public:
  struct Changes {
    /// Where a launch must be planned again.
    ByteSet layout;
    ByteSet copies;
  };

  const RangeMap<Claim> &claims() const { return claimMap; }
  const RangeMap<Copies> &copies() const { return copyMap; }

  /// Bytes that end up with no claim are forgotten, whatever they held.
  void changeClaims(const ByteSet &bytes, const std::function<void(Claim &)> &change);
  void changeCopies(const ByteSet &bytes, const std::function<void(Copies &)> &change);
  void noteLayoutChange(const ByteSet &bytes) { log(bytes, true); }

  /// A GPU's write makes it the only holder. `changed` is how its bytes will be told apart.
  void recordWrite(const ByteSet &bytes, MemoryId gpu, Changed changed, const Writer &writer);
  void recordHostWrite(const ByteSet &bytes);
  /// `memory` has got the current value too.
  void recordCopy(const ByteSet &bytes, MemoryId memory);
  /// What `memory` owns among `bytes` is lost.
  void recordDrop(const ByteSet &bytes, MemoryId memory);

  ByteSet ownedBy(MemoryId memory, const ByteSet &bytes) const;
  /// Those of `unsure` that need a snapshot before a kernel in `memory` may write them.
  ByteSet lackingSnapshots(MemoryId memory, const ByteSet &unsure) const;

  uint64_t epoch() const { return logged; }
  /// Nothing if that was too long ago, and the layout may have changed.
  std::optional<Changes> changesSince(uint64_t epoch) const;

  /// What filtered launches have uploaded in ranges too many to record, since the last change in
  /// what is held.
  int64_t forgottenBytes = 0;

private:
  struct Entry {
    ByteRange range;
    bool isLayout;
  };

  void log(const ByteSet &bytes, bool isLayout);

  RangeMap<Claim> claimMap;
  RangeMap<Copies> copyMap;
  std::deque<Entry> recent;
  uint64_t logged = 0;
  /// The epoch after the last change of layout that `recent` has dropped.
  uint64_t forgottenLayout = 0;
};

} // namespace memcuda::residency
