// Which kept data has device memory.
#include "runtime/residency/Store.h"

#include "runtime/support/DeviceTotals.h"
#include "runtime/trace/Trace.h"

#include <utility>

namespace memcuda::residency {

Store::Store(std::shared_ptr<Station> used, Executor &executor, Ledger &ledger)
    : station(std::move(used)), gpu(*station->gpu), memory(station->ordinal + 1), work(gpu),
      graphRuns(gpu), executor(executor), ledger(ledger), data(gpu, station->pool),
      snapshots(gpu, station->pool), faultsSeen(gpu.faults()) {}

std::optional<std::vector<Home>> Store::house(const ByteSet &windows, bool mayNeedSnapshots) {
  std::vector<ByteRange> rounded;
  for (ByteRange window : windows)
    rounded.push_back(data.inGranules(window));
  ByteSet granules(std::move(rounded));
  int64_t bytes = granules.bytes();
  auto lacksMemory = [&](ByteRange range) { return !data.missingBackings(range).empty(); };
  if (bytes > std::min(station->pool.limit, gpu.memoryBytes()) ||
      (std::ranges::any_of(granules, lacksMemory) && !isWorthTrying(granules)))
    return std::nullopt;

  ++clock;
  if (!addZones(data, windows) || (mayNeedSnapshots && !addZones(snapshots, windows)))
    return std::nullopt;
  if (!back(data, windows)) {
    // Under a cap, the cause is data that may be gone by the next time.
    if (station->pool.limit == INT64_MAX)
      leastRefused = bytes;
    return std::nullopt;
  }
  if (bytes >= leastRefused)
    leastRefused = INT64_MAX;
  std::vector<Home> homes;
  for (ByteRange window : windows)
    homes.push_back(
        {window, data.distanceOf(window).value_or(0), snapshots.distanceOf(window).value_or(0)});
  return homes;
}

/// A trial that fails has emptied the GPU for nothing.
bool Store::isWorthTrying(const ByteSet &granules) {
  if (station->pool.limit < INT64_MAX &&
      (granules | exposed(allMemory)).bytes() > station->pool.limit)
    return false;
  // Memory that others held may have been freed since.
  constexpr unsigned refusalsPerTrial = 16;
  return granules.bytes() < leastRefused || ++refusals % refusalsPerTrial == 0;
}

bool Store::addZones(Mirror &mirror, const ByteSet &windows) {
  for (ByteRange window : windows) {
    if (mirror.distanceOf(window))
      continue;
    ByteRange crossed = mirror.zonesCrossedBy(window);
    if (&mirror == &data && !exposed(crossed).empty())
      return false;
    for (const Mirror::Backing *backing : mirror.backingsOf(crossed))
      if (!evict(mirror, *backing))
        return false;
    ledger.noteLayoutChange(crossed);
    if (!mirror.addZone(window))
      return false;
  }
  return true;
}

bool Store::back(Mirror &mirror, const ByteSet &ranges) {
  for (ByteRange range : ranges)
    for (Mirror::Backing *backing : mirror.backingsOf(range))
      backing->lastUse = clock;
  for (ByteRange range : ranges) {
    for (ByteRange missing : mirror.missingBackings(range)) {
      trimIdle(missing.size());
      Mirror::Backing *backing = mirror.back(missing);
      while (!backing && makeRoom(missing.size()))
        backing = mirror.back(missing);
      if (!backing)
        return false;
      backing->lastUse = clock;
    }
  }
  return true;
}

bool Store::houseSnapshots(const ByteSet &bytes) { return back(snapshots, bytes); }

std::vector<Mirror::Backing *> Store::backingsOf(const std::vector<Home> &homes) {
  std::vector<Mirror::Backing *> backings;
  for (const Home &home : homes)
    std::ranges::copy(data.backingsOf(home.host), std::back_inserter(backings));
  return backings;
}

void Store::use(const std::vector<Mirror::Backing *> &backings) {
  ++clock;
  for (Mirror::Backing *backing : backings)
    backing->lastUse = clock;
}

bool Store::isIdle(const Mirror &mirror, const Mirror::Backing &backing) const {
  if (&mirror == &data)
    return ledger.claims().select(backing.host, &Claim::isHeld).empty();
  return ledger.claims().select(backing.host, &Claim::adopter).empty();
}

bool Store::mayEvict(const Mirror &mirror, const Mirror::Backing &backing) {
  if (backing.lastUse == clock)
    return false;
  if (&mirror == &data)
    return exposed(backing.host).empty();
  // Evicting a snapshot sends its bytes home, which the launch that is using them would not notice.
  auto isInUse = [&](const Mirror::Backing *each) { return each->lastUse == clock; };
  return std::ranges::none_of(data.backingsOf(backing.host), isInUse) ||
         withSnapshots(backing.host).empty();
}

ByteSet Store::withSnapshots(ByteRange range) const {
  return ledger.copies().select(
      range, [](const Copies &copies) { return copies.changed == Changed::WhereSnapshotDiffers; });
}

/// Memory stays mapped when its data goes, since the same addresses are likely to be kept again.
/// A program that keeps ever new ones must not fill the GPU that way.
void Store::trimIdle(int64_t newBytes) {
  constexpr int64_t allowance = 1 * GiB;
  backedSinceTrim += newBytes;
  if (backedSinceTrim < allowance)
    return;
  backedSinceTrim = 0;
  for (Mirror *mirror : {&data, &snapshots})
    for (const Mirror::Backing *backing : mirror->backingsOf(allMemory))
      if (backing->lastUse != clock && isIdle(*mirror, *backing))
        evict(*mirror, *backing);
}

bool Store::makeRoom(int64_t bytes) {
  struct Candidate {
    bool holdsData;
    Mirror *mirror;
    const Mirror::Backing *backing;
  };
  std::vector<Candidate> candidates;
  for (Mirror *mirror : {&data, &snapshots})
    for (const Mirror::Backing *backing : mirror->backingsOf(allMemory))
      if (mayEvict(*mirror, *backing))
        candidates.push_back({!isIdle(*mirror, *backing), mirror, backing});
  std::ranges::sort(candidates, {}, [](const Candidate &candidate) {
    return std::tuple(candidate.holdsData, candidate.backing->lastUse, candidate.backing->host.end);
  });

  int64_t freed = 0;
  for (auto next = candidates.begin(); next != candidates.end() && freed < bytes; ++next) {
    int64_t size = next->backing->host.size();
    freed += evict(*next->mirror, *next->backing) ? size : 0;
  }
  return freed > 0;
}

bool Store::evict(Mirror &mirror, const Mirror::Backing &backing) {
  trace::Span span(trace::Activity::Evicting, backing.host.size());
  // A kernel may read a little outside what it is known to touch.
  work.waitForAll();
  ByteRange range = backing.host;
  bytesEvicted += present(ledger.claims().select(range, &Claim::isHeld)).bytes();
  if (&mirror == &snapshots) {
    download(withSnapshots(range));
  } else {
    // The host announces its writes to adopted bytes before it makes them, so those can go home.
    download(ledger.claims().select(range, &Claim::adopter));
    if (!spill(range))
      return false;
    ledger.recordDrop(range, memory);
    ledger.noteLayoutChange(range);
  }
  mirror.drop(backing);
  return true;
}

ByteSet Store::present(const ByteSet &bytes) const {
  return ledger.copies().select(bytes, [&](const Copies &copies) { return copies.isIn(memory); });
}

ByteSet Store::exposed(const ByteSet &bytes) const {
  return ledger.claims().select(
      bytes, [&](const Claim &claim) { return (claim.exposedIn & only(memory)) != 0; });
}

bool Store::hasFaulted() {
  uint64_t faults = gpu.faults();
  return std::exchange(faultsSeen, faults) != faults;
}

std::set<std::string> Store::loseAll() {
  std::set<std::string> names;
  ledger.copies().forEach(allMemory, [&](ByteRange range, const Copies &copies) {
    if (!copies.isOwnedBy(memory))
      return;
    const SiteRecord &site = copies.writer->site;
    std::string place = " (written at " + site.file + ":" + std::to_string(site.line) + ")";
    ledger.claims().forEach(range, [&](ByteRange, const Claim &claim) {
      names.insert("'" + (claim.section ? claim.section : copies.writer->name) + "'" +
                   (site.file.empty() ? "" : place));
    });
  });
  ledger.recordDrop(allMemory, memory);
  ledger.changeClaims(allMemory, [&](Claim &claim) {
    claim.exposedIn &= ~only(memory);
    claim.graphWritesIn &= ~only(memory);
  });
  ledger.noteLayoutChange(allMemory);
  work.clear();
  return names;
}

} // namespace memcuda::residency
