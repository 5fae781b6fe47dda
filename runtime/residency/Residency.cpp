#include "runtime/residency/Residency.h"

#include "runtime/launch/Machine.h"
#include "runtime/residency/Residence.h"
#include "runtime/residency/ThisThread.h"
#include "runtime/support/Process.h"

#include <utility>

namespace memcuda::residency {
namespace {

std::atomic<bool> hostFunctions = false;
std::atomic<bool> graphs = false;

/// What another thread's `use_device` may be writing. A launch that seems to touch it does not, or
/// the program has a race.
ByteSet inOthersUse(const Residence &residence, const ByteSet &bytes) {
  ByteSet used = residence.ledger.claims().select(bytes, &Claim::openUses);
  for (const abi::RangeList *own = thisThread.use; own; own = own->outer)
    used -= own->bytesWith(abi::Role::Written);
  return used;
}

void finishLaunches(Residence &residence) {
  residence.forEachStore([](Store &store) { store.work.waitForAll(); });
  residence.hasDeviceReaders = false;
}

} // namespace

ByteSet keptAmong(const ByteSet &bytes) {
  return Residence::isActive() ? Locked()->kept(bytes) : ByteSet();
}

bool holdsAnything() { return Residence::isActive(); }

bool holdsAnyOf(const ByteSet &bytes) {
  return Residence::isActive() && !Locked()->held(bytes).empty();
}

ByteSet onGpusAmong(const ByteSet &bytes) {
  return Locked()->ledger.copies().select(
      bytes, [](const Copies &copies) { return (copies.holders & ~only(hostMemory)) != 0; });
}

std::optional<ByteSet> onlyOnHostAmong(const ByteSet &bytes,
                                       const std::shared_ptr<Station> &station) {
  Locked residence;
  ByteSet lacking = bytes - residence->storeOf(station).present(bytes);
  if (!residence->ledger.copies().select(lacking, &Copies::isAway).empty())
    return std::nullopt;
  return lacking;
}

bool isAnythingOnGpus() {
  return Residence::isActive() && !Locked()->ledger.copies().isAllDefault();
}

ByteRange keptRangeAround(Address address) {
  if (!Residence::isActive())
    return {};
  return Locked()->ledger.claims().runAround(address, &Claim::isKept);
}

void bringHome(const ByteSet &bytes) {
  if (!Residence::isActive())
    return;
  Locked residence;
  residence.awaitLaunches({bytes, {}});
  residence->bringHome(bytes);
}

void hostWrote(const ByteSet &bytes) {
  if (Residence::isActive())
    Locked()->hostWrote(bytes);
}

HostWork::HostWork(const ByteSet &wanted, ByteSet changed) : written(std::move(changed)) {
  if (!Residence::isActive())
    return;
  Locked residence;
  residence.awaitLaunches({wanted - inOthersUse(*residence, wanted), {}});
  written -= inOthersUse(*residence, written);
  residence->bringHome(wanted - inOthersUse(*residence, wanted));
  residence->disown(residence->adoptedByOthers(written, thisThread.stay));

  std::vector<std::pair<ByteRange, Copies>> dropped;
  residence->ledger.copies().forEach(written, [&](ByteRange range, const Copies &copies) {
    if (copies.isAway())
      dropped.emplace_back(range, copies);
  });
  // An eviction must not put older values over the new ones.
  residence->ledger.recordHostWrite(written);
  undo = [dropped = std::move(dropped), epoch = residence->ledger.epoch()] {
    Locked again;
    std::optional<Ledger::Changes> changes = again->ledger.changesSince(epoch);
    for (const auto &piece : dropped)
      if (changes && !(changes->layout | changes->copies).intersects(piece.first))
        again->ledger.changeCopies(piece.first, [&](Copies &copies) { copies = piece.second; });
  };
}

void HostWork::cancel() {
  if (undo)
    undo();
}

void HostWork::finish() {
  if (!Residence::isActive())
    return;
  Locked residence;
  residence->hostFinishedWriting(written - inOthersUse(*residence, written));
}

void awaitExposedData() {
  // Inside `use_device` its own ranges are ordered already.
  if (!Residence::isActive() || thisThread.use)
    return;
  Locked residence;
  if (!residence->hasExposedData)
    return;
  residence->forEachStore([](Store &store) { store.work.waitFor({{}, store.exposed(allMemory)}); });
}

bool makeRoom(const Station &station, int64_t bytes) {
  bool freed = false;
  Locked()->forEachStore([&](Store &store) {
    if (store.station.get() != &station)
      return;
    store.use({});
    freed = store.makeRoom(bytes);
  });
  return freed;
}

void evacuate(const Station &station) { Locked()->evacuate(station); }

std::string describeLosses() {
  return isForkedChild() || thisThread.isInPerBlockCode ? "" : Locked()->describeLosses();
}

void noteNonBlockingStream() {
  if (isForkedChild())
    return;
  Locked residence;
  if (!std::exchange(residence->hasNonBlockingStreams, true) && residence->hasDeviceReaders)
    finishLaunches(*residence);
}

void awaitDeviceReaders() {
  if (isForkedChild())
    return;
  if (Locked residence; residence->hasDeviceReaders)
    finishLaunches(*residence);
}

void runGraph(ProgramStream stream, const std::function<void()> &launch) {
  graphs = true;
  if (!Residence::isActive() || isForkedChild() || !Locked()->hasExposedData)
    return launch();
  std::shared_ptr<Station> station = Machine::get().currentGpuIfUsed();
  if (!station || station->gpu->isCapturing(stream))
    return launch();
  Locked residence;
  Store &store = residence->storeOf(station);
  std::unique_ptr<Queue> queue = store.gpu.queueOf(stream);
  uint64_t id = store.gpu.identify(stream);
  store.work.orderBefore(*queue, id, {{}, store.exposed(allMemory)});
  launch();
  uint64_t receipt = 0;
  store.gpu.visit([&] { store.graphRuns.add(queue.get(), id, {{}, allMemory}, receipt); });
}

void noteHostFunction() { hostFunctions = true; }

bool hasHostFunctions() { return hostFunctions; }

bool hasRunGraphs() { return graphs; }

void beginCapture() {
  Locked residence;
  // What is captured cannot wait for work outside the capture.
  if (residence->captures == 0)
    finishLaunches(*residence);
  // The legacy stream may not be used during a capture, so its marker is made now.
  residence->forEachStore([](Store &store) { store.graphRuns.markersFor({{}, allMemory}); });
  ++residence->captures;
  ++thisThread.captures;
}

void endCapture() {
  Locked residence;
  residence->captures = std::max(residence->captures - 1, 0);
  thisThread.captures = std::max(thisThread.captures - 1, 0);
}

} // namespace memcuda::residency
