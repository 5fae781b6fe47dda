// The kept data on one GPU: its memory, the work in flight on it, and its ways in and out.
#pragma once

#include "runtime/executor/Executor.h"
#include "runtime/memory/Mirror.h"
#include "runtime/planning/Residents.h"
#include "runtime/residency/Ledger.h"
#include "runtime/residency/Outstanding.h"

namespace memcuda::residency {

/// Everything here needs the Residence's lock, and a thread that is bound to the GPU.
class Store {
public:
  Store(std::shared_ptr<Station> station, Executor &executor, Ledger &ledger);

  // Memory.

  /// Gives the windows device memory, evicting other data if need be. Until the next call, or the
  /// next `use`, theirs is not evicted. Nothing if they do not fit.
  std::optional<std::vector<Home>> house(const ByteSet &windows, bool mayNeedSnapshots = false);
  /// Makes the next `house` try, however a smaller one has fared.
  void forgetRefusals() { leastRefused = INT64_MAX; }
  std::vector<Mirror::Backing *> backingsOf(const std::vector<Home> &homes);
  /// The same protection for backings that are known to exist.
  void use(const std::vector<Mirror::Backing *> &backings);
  /// Makes room for the snapshots of bytes that were housed with `mayNeedSnapshots`.
  bool houseSnapshots(const ByteSet &bytes);
  /// Evicts about `bytes` of what is not in use. Returns false if there was nothing.
  bool makeRoom(int64_t bytes);

  // Transfers. Each waits for the work that it depends on, and is complete when it returns.

  /// Of housed bytes that the host has. If they are `doubtful`, some may not exist.
  void upload(const ByteSet &bytes, SiteRecord &site, bool doubtful = false);
  /// Of whichever of `bytes` this GPU has written, and the host lacks.
  void download(const ByteSet &bytes);
  /// Makes the snapshots that a kernel needs before it may write `unsure`.
  void snapshot(Queue &queue, const ByteSet &unsure);
  /// Those of `unsure` that `snapshot` would copy, once they are here.
  ByteSet lackingSnapshots(const ByteSet &unsure) const;

  /// Starts to copy whichever of the housed `bytes` `peer` owns straight from there, if it can.
  /// Later work on either GPU is ordered behind it.
  void takeFrom(Store &peer, const ByteSet &bytes, SiteRecord &site);

  // The same transfers in parts, for an owner of SideWork.

  Plan planToSend(const ByteSet &bytes, bool doubtful) const;
  void recordSent(const ByteSet &bytes, SiteRecord &site);
  ByteSet owned(const ByteSet &bytes) const;
  /// For bytes that are `owned`. The plans may run in any order.
  std::vector<Plan> plansToFetch(const ByteSet &bytes) const;
  void recordFetched(const ByteSet &bytes);

  /// After a fault: forgets what only this GPU had, and names it.
  std::set<std::string> loseAll();
  bool hasFaulted();
  /// After a fault of any partner: waits for the work that it may have spread to.
  void forgetPartnersFailures();

  ByteSet present(const ByteSet &bytes) const;
  ByteSet exposed(const ByteSet &bytes) const;

  const std::shared_ptr<Station> station;
  Gpu &gpu;
  const MemoryId memory;
  Outstanding work;
  /// They may use any exposed data. Ordering them among themselves is up to the program.
  Outstanding graphRuns;
  /// Whether its work has waited for another GPU's, or the other way round.
  bool hasPartners = false;

private:
  bool isWorthTrying(const ByteSet &granules);
  bool addZones(Mirror &mirror, const ByteSet &windows);
  bool back(Mirror &mirror, const ByteSet &ranges);
  bool isIdle(const Mirror &mirror, const Mirror::Backing &backing) const;
  bool mayEvict(const Mirror &mirror, const Mirror::Backing &backing);
  ByteSet withSnapshots(ByteRange range) const;
  bool evict(Mirror &mirror, const Mirror::Backing &backing);
  void trimIdle(int64_t newBytes);
  bool spill(const ByteSet &bytes);

  std::vector<Home> homesOf(const ByteSet &bytes) const;
  void run(Plan plan, const Accesses &accesses);
  void credit(const ByteSet &downloaded) const;
  bool openTo(const Store &peer, const ByteSet &bytes);

  Executor &executor;
  Ledger &ledger;
  Mirror data;
  /// What adopted bytes held before a kernel may have written them.
  Mirror snapshots;
  /// For what it takes from other GPUs.
  std::unique_ptr<Queue> arrivals;
  uint64_t clock = 0;
  int64_t backedSinceTrim = 0;
  /// Windows this large have not fitted, and emptying the GPU again would not change that.
  int64_t leastRefused = INT64_MAX;
  unsigned refusals = 0;
  uint64_t faultsSeen;
};

} // namespace memcuda::residency
