#include "runtime/residency/Residence.h"

#include "runtime/launch/Machine.h"
#include "runtime/memory/HostMemory.h"
#include "runtime/residency/ThisThread.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Process.h"
#include "runtime/support/SpinLock.h"
#include "runtime/support/Text.h"
#include "runtime/trace/Trace.h"

#include <cstring>

namespace memcuda::residency {

Locked::Locked()
    : residence([]() -> Residence & {
        static Residence &instance = *new Residence;
        return instance;
      }()),
      lock(residence.mutex, std::defer_lock) {
  lockEagerly(lock);
  if (thisThread.use)
    residence.noteDeviceUses();
}

Locked::~Locked() {
  if (lock)
    unlock();
}

void Locked::unlock() {
  Residence::active.store(!residence.ledger.claims().isAllDefault(), std::memory_order_release);
  lock.unlock();
}

void Locked::awaitLaunches(const Accesses &accesses) {
  if (RemoteStore *remote = isForkedChild() ? nullptr : residence.remote) {
    if (std::function<void()> wait = remote->startDownload(accesses.reads)) {
      unlock();
      wait();
      lock.lock();
    }
  }

  std::vector<std::pair<std::shared_ptr<Station>, Outstanding::Markers>> awaited;
  residence.forEachStore([&](Store &store) {
    if (Outstanding::Markers markers = store.work.markersFor(accesses, 0); !markers.empty())
      awaited.emplace_back(store.station, std::move(markers));
  });
  if (awaited.empty())
    return;
  unlock();
  try {
    for (auto &[station, markers] : awaited)
      station->gpu->visit([&markers = markers] { std::ranges::for_each(markers, &Marker::wait); });
  } catch (...) {
    lock.lock();
    throw;
  }
  lock.lock();
  for (const std::unique_ptr<Store> &store : residence.stores)
    for (auto &[station, markers] : awaited)
      store->work.forget(markers);
}

Store &Residence::storeOf(const std::shared_ptr<Station> &station) {
  copyBackAtExit();
  refuseForkedChild();
  for (const std::unique_ptr<Store> &store : stores)
    if (store->station == station)
      return *store;
  return *stores.emplace_back(std::make_unique<Store>(station, Machine::get().executor, ledger));
}

void Residence::forEachStore(const std::function<void(Store &)> &work) {
  if (ended || isForkedChild())
    return;
  for (const std::unique_ptr<Store> &store : stores)
    store->gpu.visit([&] { work(*store); });
}

void Residence::bringHome(const ByteSet &bytes) {
  ByteSet away = ledger.copies().select(bytes, &Copies::isAway);
  if (away.empty())
    return;
  if (isForkedChild())
    throw std::runtime_error("this process was forked while the data was on its parent's GPU");
  suspectUnseenWork(away, /*onlyGraphs=*/true);
  forEachStore([&](Store &store) { store.download(away); });
  if (remote)
    remote->download(away);
  unspill(away);
}

void Residence::unspill(const ByteSet &bytes) {
  struct Piece {
    ByteRange range;
    Copies copies;
  };
  constexpr int64_t pieceBytes = 2 * MiB;
  ByteSet spilled = ledger.copies().select(bytes, [](const Copies &each) { return !!each.spill; });
  std::vector<Piece> pieces;
  ledger.copies().forEach(spilled, [&](ByteRange range, const Copies &copies) {
    for (Address at = range.begin; at < range.end; at += pieceBytes)
      pieces.push_back({intersect(range, {at, at + pieceBytes}), copies});
  });
  if (pieces.empty())
    return;
  Machine::get().executor.forEach(pieces.size(), [&](size_t index) {
    const auto &[range, copies] = pieces[index];
    std::byte *to = bytesAt(range.begin);
    if (copies.changed == Changed::All)
      std::memcpy(to, to + copies.spill->distance, range.size());
    else
      copyChanged(to, to + copies.spill->distance, to, range.size());
  });
  ledger.recordHostWrite(spilled);
}

void Residence::hostWrote(const ByteSet &bytes) {
  ledger.recordHostWrite(bytes);
  refreshExposed(bytes);
}

void Residence::hostFinishedWriting(const ByteSet &bytes) {
  hostWrote(ledger.copies().select(held(bytes), std::not_fn(&Copies::isAway)));
}

void Residence::refreshExposed(const ByteSet &bytes) {
  ByteSet exposed = ledger.claims().select(bytes, &Claim::exposedIn);
  if (exposed.empty())
    return;
  suspectUnseenWork(exposed, /*onlyGraphs=*/false);
  static SiteRecord &site = recordOfDirective({"", 0, 0, "update of exposed data"});
  forEachStore([&](Store &store) {
    store.upload(store.exposed(exposed), site);
    auto isInGraph = [&](const Claim &claim) { return claim.graphWritesIn == only(store.memory); };
    recordGraphWrite(store, ledger.claims().select(exposed, isInGraph),
                     writerOf(site, "a graph's data"));
  });
}

void Residence::suspectUnseenWork(const ByteSet &bytes, bool onlyGraphs) {
  for (const std::unique_ptr<Store> &store : stores) {
    ByteSet used = ledger.claims().select(bytes, [&](const Claim &claim) {
      return ((onlyGraphs ? claim.graphWritesIn : claim.exposedIn) & only(store->memory)) != 0;
    });
    if (used.empty())
      continue;
    uint64_t receipt = 0;
    // Waiting for every stream would end a capture.
    if (captures > 0)
      store->gpu.visit([&] { store->graphRuns.waitForAll(); });
    else
      store->work.add(nullptr, Outstanding::anyStream, {{}, used}, receipt);
  }
}

void Residence::takeFromPeers(Store &store, const ByteSet &bytes, SiteRecord &site) {
  if (!hasSeveralStores())
    return;
  ByteSet wanted = ledger.copies().select(bytes, [&](const Copies &copies) {
    // Only the owner has the snapshot that tells which of its bytes may go home.
    return copies.isAway() && !copies.isIn(store.memory) &&
           copies.changed != Changed::WhereSnapshotDiffers;
  });
  // Work that the runtime does not see may be writing exposed bytes.
  wanted -= ledger.claims().select(wanted, &Claim::exposedIn);
  for (const std::unique_ptr<Store> &peer : stores)
    if (peer.get() != &store && !wanted.empty())
      store.takeFrom(*peer, wanted, site);
}

void Residence::bringTo(Store &store, const ByteSet &bytes, SiteRecord &site) {
  takeFromPeers(store, bytes, site);
  ByteSet missing = bytes - store.present(bytes);
  bringHome(missing);
  store.upload(missing, site);
}

void Residence::adopt(abi::StayState &stay, const ByteSet &bytes) {
  ledger.changeClaims(bytes, [&](Claim &claim) { claim.adopter = &stay; });
  stay.adopted |= bytes;
}

void Residence::disown(const ByteSet &bytes) {
  ByteSet adopted = ledger.claims().select(bytes, &Claim::adopter);
  bringHome(adopted);
  ledger.recordHostWrite(adopted);
  ledger.changeClaims(adopted, [](Claim &claim) { claim.adopter = nullptr; });
}

ByteSet Residence::adoptedByOthers(const ByteSet &bytes, const abi::StayState *own) const {
  return ledger.claims().select(
      bytes, [&](const Claim &claim) { return claim.adopter && claim.adopter != own; });
}

std::vector<Home> Residence::expose(Store &store, const ByteSet &bytes, const ByteSet &windows,
                                    SiteRecord &site) {
  if (ended)
    throw std::runtime_error("the program is exiting, and kept data has left the GPU");
  // The host's writes to adopted bytes are announced too early to be passed on.
  disown(bytes);
  store.forgetRefusals();
  std::optional<std::vector<Home>> homes = store.house(windows);
  if (!homes)
    throw std::runtime_error("its " + sizeText(windows.bytes()) +
                             " do not fit in the GPU memory that is free, or that "
                             "MEMCUDA_GPU_MEMORY allows");
  // Earlier work in any stream may still be producing the host's bytes.
  uint64_t receipt = 0;
  if (ByteSet missing = bytes - store.present(bytes); !missing.empty() && captures == 0)
    store.work.add(nullptr, Outstanding::anyStream, {{}, missing}, receipt);
  bringTo(store, bytes, site);
  ledger.changeClaims(bytes, [&](Claim &claim) { claim.exposedIn |= only(store.memory); });
  hasExposedData = true;
  return *homes;
}

void Residence::recordGraphWrite(Store &store, const ByteSet &bytes, const Writer &writer) {
  ledger.changeClaims(bytes, [&](Claim &claim) { claim.graphWritesIn = only(store.memory); });
  ledger.recordWrite(bytes, store.memory, Changed::WhereHostDiffers, writer);
}

std::string Residence::describeLosses() {
  std::set<Store *> faulty;
  for (const std::unique_ptr<Store> &store : stores) {
    bool faulted = true;
    failureOf([&] { store->gpu.visit([&] { faulted = store->hasFaulted(); }); });
    if (faulted)
      faulty.insert(store.get());
  }
  // GPUs that have shared a launch may have been working on each other's broken results.
  if (std::ranges::any_of(faulty, &Store::hasPartners)) {
    for (const std::unique_ptr<Store> &store : stores) {
      if (!store->hasPartners)
        continue;
      faulty.insert(store.get());
      failureOf([&] { store->gpu.visit([&] { store->forgetPartnersFailures(); }); });
    }
  }
  std::set<std::string> lost;
  for (Store *store : faulty)
    lost.merge(store->loseAll());
  std::string names;
  for (const std::string &name : lost)
    names += (names.empty() ? "" : ", ") + name;
  return names.empty() ? "" : "; data that only the GPU held is now unspecified: " + names;
}

void Residence::evacuate(const Station &station) {
  auto store = std::ranges::find(stores, &station, [](auto &each) { return each->station.get(); });
  if (store == stores.end())
    return;
  try {
    suspectUnseenWork(allMemory, /*onlyGraphs=*/false);
    (*store)->download(allMemory);
    // The others may hold markers of the copies that this one has made from them.
    forEachStore([](Store &each) { each.work.waitForAll(); });
  } catch (const std::runtime_error &error) {
    if (std::string losses = describeLosses(); !losses.empty())
      std::fprintf(stderr, "memcuda: error: before a device reset: %s%s\n", error.what(),
                   losses.c_str());
  }
  (*store)->loseAll();
  stores.erase(store);
}

void Residence::end(const ByteSet &dead) {
  if (ended)
    return;
  std::optional<trace::Statement> statement;
  if (!ledger.copies().isAllDefault())
    statement.emplace(abi::Site{"", 0, 0, "exit"});
  // The program may have freed what it did not unmap.
  std::vector<ByteRange> gone(dead.begin(), dead.end());
  for (ByteRange range : ledger.copies().select(allMemory, &Copies::isAway))
    if (!isMapped(range))
      gone.push_back(range);
  ledger.recordHostWrite(ByteSet(std::move(gone)));
  ledger.recordHostWrite(ledger.claims().select(allMemory, [](const Claim &claim) {
    return claim.isKept() && claim.keepingRegions + claim.keepingMaps == 0 && !claim.adopter;
  }));
  try {
    bringHome(allMemory);
  } catch (const std::runtime_error &error) {
    if (std::string losses = describeLosses(); !losses.empty()) {
      std::fprintf(stderr, "memcuda: error: at exit: %s%s\n", error.what(), losses.c_str());
      failAtExit();
    }
  }
  ledger.recordHostWrite(allMemory);
  ledger.noteLayoutChange(allMemory);
  ended = true;
}

} // namespace memcuda::residency
