#include "runtime/launch/Prepared.h"

#include "runtime/launch/Machine.h"
#include "runtime/launch/Passes.h"
#include "runtime/memory/HostMemory.h"
#include "runtime/memory/RangeLock.h"
#include "runtime/residency/Residency.h"
#include "runtime/residency/ThisThread.h"
#include "runtime/sharing/Sharing.h"

namespace memcuda {
namespace {

using namespace residency;

class Issuer {
public:
  Issuer(Locked &residence, PreparedLaunch &launch, const abi::Clauses &clauses)
      : residence(residence), ledger(residence->ledger), launch(launch), clauses(clauses) {}

  bool issue(const KernelCall &call, Counters &counters) {
    if (!findChanges())
      return false;
    Store &store = *launch.store;
    Station &station = *store.station;
    store.use(launch.backings);
    if (!changed.empty() && !findWhatIsMissing())
      return false;
    std::optional<Station::Seat> seat = launch.movesData ? station.takeSeat() : std::nullopt;
    std::optional<DevicePool::Block> block = acquireBlock(station, *launch.plan, counters);
    if (!block || (launch.movesData && !seat))
      return false;

    trace::noteRoute(trace::Route::Prepared);
    sharing::noteKernel(station);
    queue = store.gpu.queueOf(clauses.stream);
    stream = store.gpu.identify(clauses.stream);
    store.work.orderBefore(*queue, stream, launch.accesses);
    if (!changed.empty())
      sendWhatIsMissing(counters);
    PlanRun run(launch.plan, call, std::move(*block));
    auto whenQueued = [&] {
      record();
      counters += launch.counters;
    };
    if (launch.movesData) {
      Executor::executeAlone(run, station.slotOf(*seat), *queue, [&] {
        whenQueued();
        residence.unlock();
      });
      return true;
    }
    run.submit(run.plan.steps.front(), *queue, nullptr);
    whenQueued();
    bool mustFinish = !mayGoOn(*station.gpu);
    residence.unlock();
    if (mustFinish)
      queue->finish();
    return true;
  }

private:
  /// In a steady loop nothing has changed, and no set of bytes is looked at.
  bool findChanges() {
    if (!launch.epoch) {
      changed = allMemory;
      return true;
    }
    if (*launch.epoch == ledger.epoch())
      return true;
    std::optional<Ledger::Changes> changes = ledger.changesSince(*launch.epoch);
    if (!changes || changes->layout.intersects(launch.watched))
      return false;
    changed = changes->copies & launch.watched;
    return true;
  }

  bool findWhatIsMissing() {
    Store &store = *launch.store;
    ByteSet needed = launch.staying.needed & changed;
    missing = needed - store.present(needed);
    // Another thread's launch may be at work on the host's copy. A first run has waited for that.
    if (launch.epoch && RangeLock::isTaken(missing & launch.staying.unsure))
      return false;
    return PreparedLaunch::isFew(missing) &&
           ledger.copies().select(missing, &Copies::isAway).empty() &&
           store.houseSnapshots(store.lackingSnapshots(launch.staying.unsure & changed));
  }

  void sendWhatIsMissing(Counters &counters) {
    Store &store = *launch.store;
    if (!missing.empty()) {
      store.work.orderBefore(*queue, stream, {{}, missing});
      trace::GpuSpan span(*queue, trace::Activity::Upload, missing.bytes());
      std::vector<std::byte> bytes;
      for (ByteRange range : missing) {
        // A derived footprint may be larger than the memory.
        bytes.resize(range.size());
        copyReadable(bytes.data(), range);
        queue->write(bytesAt(range.begin + launch.homes.homeOf(range)->distance), bytes);
      }
      span.end();
      uint64_t receipt = 0;
      store.work.add(queue.get(), stream, {{}, missing}, receipt);
      ledger.recordCopy(missing, store.memory);
      counters.bytesToGpu += missing.bytes();
    }
    store.snapshot(*queue, launch.staying.unsure & changed);
  }

  void record() {
    Store &store = *launch.store;
    store.work.add(queue.get(), stream, launch.accesses, launch.receipt);
    if (!changed.empty())
      launch.staying.recordWrites(ledger, store.memory, changed);
    launch.epoch = ledger.epoch();
  }

  /// The kernel may outlast the statement, as long as nothing but kept data could show it.
  bool mayGoOn(Gpu &gpu) {
    if (thisThread.use)
      return false;
    if (clauses.async || launch.outreach == Outreach::None)
      return true;
    // Holding all streams would end a capture.
    if (launch.outreach == Outreach::Visible || residence->captures > 0)
      return false;
    residence->hasDeviceReaders = true;
    if (stream != 0 || residence->hasNonBlockingStreams)
      gpu.holdAllStreams(*queue->mark());
    return true;
  }

  Locked &residence;
  Ledger &ledger;
  PreparedLaunch &launch;
  const abi::Clauses &clauses;
  std::unique_ptr<Queue> queue;
  uint64_t stream = 0;
  /// The bytes whose copies may not be as this launch last left them.
  ByteSet changed;
  ByteSet missing;
};

} // namespace

Staying::Staying(const Footprint &footprint, const ByteSet &staying, const abi::KernelTable &table,
                 SiteRecord &site) {
  Touched all = unionOf(footprint);
  needed = all.needed() & staying;
  sure = all.sure & staying;
  unsure = all.unsure & staying;
  for (size_t index = 0; index < footprint.size(); ++index)
    if (footprint[index].written().intersects(staying))
      outputs.push_back({&writerOf(site, table.pointers[index].name),
                         footprint[index].sure & staying, footprint[index].unsure & unsure});
}

void Staying::recordWrites(Ledger &ledger, MemoryId gpu, const ByteSet &within) const {
  for (const Output &output : outputs) {
    ByteSet doubted = output.unsure & within;
    ByteSet adopted = ledger.claims().select(doubted, &Claim::adopter);
    ledger.recordWrite(output.sure & within, gpu, Changed::All, *output.writer);
    ledger.recordWrite(adopted, gpu, Changed::WhereSnapshotDiffers, *output.writer);
    ledger.recordWrite(doubted - adopted, gpu, Changed::WhereHostDiffers, *output.writer);
  }
}

bool issue(Locked &residence, PreparedLaunch &launch, const abi::Clauses &clauses,
           const KernelCall &call, Counters &counters) {
  return Issuer(residence, launch, clauses).issue(call, counters);
}

bool replay(const abi::Clauses &clauses, const KernelCall &call, SiteRecord &site,
            bool bringsResultsHome, Counters &counters) {
  if (!Residence::isActive())
    return false;
  std::shared_ptr<Station> station = Machine::get().currentGpuIfUsed();
  if (!station)
    return false;
  std::shared_ptr<PreparedLaunch> launch =
      PreparedLaunches::get().find({clauses, call, site, station.get()});
  // Results this small come back sooner than a pipeline for them is planned.
  constexpr int64_t fewResults = 16 * MiB;
  if (!launch || (bringsResultsHome && launch->staying.sure.bytes() > fewResults) ||
      station->gpu->isCapturing(clauses.stream))
    return false;
  for (auto [address, kind] : launch->kinds)
    if (classify(address).kind != kind)
      return false;

  if (launch->movesData)
    station->gpu->waitForStream(clauses.stream);
  RangeLock exclusive(launch->contested);
  auto issueLocked = [&] {
    Locked residence;
    return issue(residence, *launch, clauses, call, counters);
  };
  if (launch->passing.empty())
    return issueLocked();
  trace::Review review(launch->passing, [] {});
  if (!issueLocked())
    return false;
  review.finish(site, *call.kernel->table, counters);
  return true;
}

} // namespace memcuda
