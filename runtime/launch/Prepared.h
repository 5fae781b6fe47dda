// Launches on kept data that are ready to go into a stream, and are remembered for the next time.
#pragma once

#include "runtime/footprint/Footprint.h"
#include "runtime/launch/LaunchCache.h"
#include "runtime/memory/MemoryKind.h"
#include "runtime/residency/Residence.h"
#include "runtime/trace/Review.h"

namespace memcuda {

/// What some blocks do to the bytes that stay on the GPU.
struct Staying {
  struct Output {
    const residency::Writer *writer;
    ByteSet sure;
    ByteSet unsure;
  };

  Staying() = default;
  Staying(const Footprint &footprint, const ByteSet &staying, const abi::KernelTable &table,
          SiteRecord &site);

  /// Records the writes that lie in `within`.
  void recordWrites(residency::Ledger &ledger, MemoryId gpu, const ByteSet &within) const;

  ByteSet needed;
  ByteSet sure;
  ByteSet unsure;
  std::vector<Output> outputs;
};

/// What a kernel can reach besides host arrays. It decides when the statement may end.
enum class Outreach {
  None,
  ReadsDevice,
  /// It writes something that is not kept, or reads what the host may write.
  Visible
};

struct PreparedLaunch {
  /// Up to this much of what stays may be missing. It is sent in the launch's own stream.
  static bool isFew(const ByteSet &bytes) {
    return bytes.rangeCount() <= 8 && bytes.bytes() <= 64 * KiB;
  }

  residency::Store *store = nullptr;
  std::vector<Mirror::Backing *> backings;
  /// All of its windows. It is out of date once their layout changes.
  ByteSet watched;
  Residents homes;
  Staying staying;
  residency::Accesses accesses;
  /// The pointers that may have become another kind of memory since.
  std::vector<std::pair<Address, MemoryKind>> kinds;

  /// One step, which moves only what does not stay.
  std::shared_ptr<const Plan> plan;
  Counters counters;
  bool movesData = false;
  ByteSet contested;
  Outreach outreach = Outreach::None;
  /// For the statistics: the arguments that do not stay.
  std::vector<trace::Argument> passing;

  /// The ledger's epoch when it last ran. It is only remembered once it has.
  std::optional<uint64_t> epoch;
  uint64_t receipt = 0;
};

/// Returns false, having done nothing, if it has to be planned again. If it moves data, earlier
/// work in the stream must be complete and its contested bytes locked. The lock may be released.
bool issue(residency::Locked &residence, PreparedLaunch &launch, const abi::Clauses &clauses,
           const KernelCall &call, Counters &counters);

using PreparedLaunches = LaunchCache<PreparedLaunch, 16384>;

/// Runs the launch as it ran last time, if it can. `bringsResultsHome` says that it is the last.
bool replay(const abi::Clauses &clauses, const KernelCall &call, SiteRecord &site,
            bool bringsResultsHome, Counters &counters);

} // namespace memcuda
