#include "runtime/cluster/RankStore.h"

#include "runtime/memory/HostMemory.h"
#include "runtime/support/DeviceTotals.h"

#include <cstring>

namespace memcuda::cluster {

using namespace residency;

namespace {

std::vector<ByteRange> rangesOf(const ByteSet &bytes) { return {bytes.begin(), bytes.end()}; }

bool isReady(const std::shared_future<void> &end) {
  return end.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

} // namespace

RankStore::Snapshot::Snapshot(const ByteSet &bytes)
    : memory(std::make_unique_for_overwrite<std::byte[]>(bytes.hull().size())),
      distance(addressOf(memory.get()) - bytes.hull().begin) {
  for (ByteRange range : bytes)
    copyReadable(bytesAt(range.begin + distance), range);
}

Network::Done RankStore::Transfer::begin() {
  auto promise = std::make_shared<std::promise<void>>();
  end = promise->get_future();
  return [promise] { promise->set_value(); };
}

RankStore::RankStore(Ranks &ranks, Residence &residence)
    : ranks(ranks), residence(residence), ledger(residence.ledger), members(ranks.count()) {
  for (int rank = 1; rank < ranks.count(); ++rank)
    zones.addressBytes = std::min(zones.addressBytes, ranks.member(rank).ready.addressBytes);
}

ByteSet RankStore::inRanks(const ByteSet &bytes) const {
  return ledger.copies().select(bytes, [](const Copies &copies) {
    return copies.isIn(memory) && copies.holders != Copies::everywhere;
  });
}

ByteSet RankStore::heldBy(int rank, const ByteSet &bytes) const {
  return holdings.select(inRanks(bytes), [&](const Holding &holding) {
    return std::ranges::binary_search(holding.ranks, rank);
  });
}

std::vector<int> RankStore::holdersAt(Address address) const {
  return inRanks(ByteRange{address, address + 1}).empty() ? std::vector<int>()
                                                          : holdings.at(address).ranks;
}

bool RankStore::house(int rank, const tasks::Description &what) {
  int64_t room = ranks.member(rank).ready.memoryBytes;
  if (residence.hasEnded() || what.windows.bytes() > room ||
      !std::ranges::all_of(what.windows, [&](ByteRange window) { return zones.admit(window); }))
    return false;
  Member &member = members[rank];
  for (; member.knownZones < zones.all.size(); ++member.knownZones)
    ranks.post.send(rank, AddZone{zones.all[member.knownZones]});

  if (ByteSet backed = member.backed | what.windows; backed.bytes() <= room) {
    member.backed = std::move(backed);
    return true;
  }
  ByteSet held = heldBy(rank, allMemory);
  // The host's copy of kept bytes may have writes that the program has yet to announce.
  if (!ledger.ownedBy(memory, residence.kept(held)).empty())
    return false;
  download(held);
  ledger.recordDrop(held, memory);
  ranks.post.send(rank, Forget());
  member.backed = what.windows;
  return true;
}

std::map<int, ByteSet> RankStore::sourcesOf(const ByteSet &bytes) {
  // Taking turns makes a tree of the copies of data that every rank wants.
  ++choices;
  std::map<int, std::vector<ByteRange>> ranges;
  holdings.forEach(bytes, [&](ByteRange range, const Holding &holding) {
    ranges[holding.ranks[choices % holding.ranks.size()]].push_back(range);
  });
  std::map<int, ByteSet> sources;
  for (auto &[rank, some] : ranges)
    sources.emplace(rank, std::move(some));
  return sources;
}

uint64_t RankStore::ship(int from, int to, std::vector<ByteRange> ranges, SiteRecord &site) {
  uint64_t label = ++members[to].lastLabel;
  int64_t bytes = 0;
  for (ByteRange range : ranges)
    bytes += range.size();
  if (from != 0)
    ranks.post.send(from, Ship{true, to, label, SiteName::of(site), ranges});
  if (to != 0)
    ranks.post.send(to, Ship{false, from, label, SiteName::of(site), std::move(ranges)});
  site.add({.bytesBetweenRanks = static_cast<uint64_t>(bytes)});
  bytesExchanged += bytes;
  rankTotals()[from].bytesSent += bytes;
  rankTotals()[to].bytesReceived += bytes;
  return label;
}

/// The rank must get the very bytes that its results will be compared with.
std::shared_future<void> RankStore::upload(const Order &order, const ByteSet &bytes,
                                           const ByteSet &compared) {
  std::vector<std::shared_ptr<const Snapshot>> snapshots;
  // Arrays may lie terabytes apart.
  for (ByteRange window : order.what.windows) {
    ByteSet part = compared & window;
    if (part.empty())
      continue;
    snapshots.push_back(std::make_shared<const Snapshot>(part));
    holdings.update(part, [&](Holding &holding) { holding = {{}, snapshots.back()}; });
  }
  std::vector<ByteRange> sources;
  std::vector<ByteRange> ranges;
  for (ByteRange range : bytes - compared) {
    sources.push_back(range);
    ranges.push_back(range);
  }
  holdings.forEach(compared, [&](ByteRange range, const Holding &holding) {
    int64_t distance = holding.snapshot->distance;
    sources.push_back({range.begin + distance, range.end + distance});
    ranges.push_back(range);
  });
  Transfer &transfer = uploads.emplace_back(
      Transfer{bytes, Parcel(std::move(sources), order.what.isDoubtful), std::move(snapshots)});
  uint64_t label = ship(0, order.rank, std::move(ranges), order.site);
  transfer.parcel.send(ranks.post.network, order.rank, label, transfer.begin());
  return transfer.end;
}

RankStore::Receipt RankStore::launch(const Order &order, const Station *home) {
  const Staying &effects = order.what.effects;
  forgetStaleHoldings();
  // Scratch that nothing has written need not travel, but what a kernel leaves of it may come back.
  ByteSet needed = ledger.copies().select(
      effects.needed, [](const Copies &copies) { return copies.holders != Copies::everywhere; });
  residence.bringHome(needed - inRanks(needed));

  ByteSet compared = ledger.lackingSnapshots(memory, effects.unsure) & needed;
  ByteSet missing = (needed - heldBy(order.rank, needed)) | compared;
  // Rank 0's own link is the busiest, so it sends only what is small or what no other rank has.
  constexpr int64_t smallBytes = 256 * KiB;
  ByteSet relayed = inRanks(missing - compared);
  if (relayed.bytes() < smallBytes)
    relayed = ledger.ownedBy(memory, relayed);
  for (const auto &[source, bytes] : sourcesOf(relayed))
    ship(source, order.rank, rangesOf(bytes), order.site);

  holdings.update(missing - inRanks(missing), [](Holding &holding) { holding = {}; });
  ByteSet fromHost = missing - relayed;
  Receipt receipt = {.sent = fromHost.empty() ? std::shared_future<void>()
                                              : upload(order, fromHost, compared)};
  holdings.update(missing, [&](Holding &holding) {
    holding.ranks.insert(std::ranges::upper_bound(holding.ranks, order.rank), order.rank);
  });
  ledger.recordCopy(missing, memory);

  receipt.number = ranks.start(order, home);
  effects.recordWrites(ledger, memory, allMemory);
  holdings.update(effects.unsure, [&](Holding &holding) { holding.ranks = {order.rank}; });
  holdings.update(effects.sure, [&](Holding &holding) { holding = {{order.rank}}; });
  order.site.add({.blocksOnOtherRanks = order.call.blocks().count()});
  return receipt;
}

void RankStore::forgetStaleHoldings() {
  constexpr uint64_t interval = 1024;
  if (++launches % interval != 0 && !ledger.copies().isAllDefault())
    return;
  ByteSet known = holdings.select(ByteRange{INT64_MIN + 1, INT64_MAX},
                                  [](const Holding &holding) { return holding != Holding(); });
  holdings.update(known - inRanks(known), [](Holding &holding) { holding = {}; });
}

std::function<void()> RankStore::startDownload(const ByteSet &wanted) {
  ByteSet owned = ledger.ownedBy(memory, wanted);
  std::vector<std::shared_future<void>> ends;
  for (const Transfer &transfer : downloads) {
    if (!transfer.bytes.intersects(owned))
      continue;
    ends.push_back(transfer.end);
    owned -= transfer.bytes;
  }
  for (auto &[source, bytes] : sourcesOf(owned)) {
    auto isCompared = [](const Copies &copies) { return copies.changed != Changed::All; };
    bool needsBuffer = !ledger.copies().select(bytes, isCompared).empty() || isSending(bytes);
    SiteRecord &site = ledger.copies().at(bytes.hull().begin).writer->site;
    uint64_t label = ship(source, 0, rangesOf(bytes), site);
    Transfer &transfer =
        downloads.emplace_back(Transfer{bytes, Parcel(rangesOf(bytes), needsBuffer)});
    transfer.parcel.receive(ranks.post.network, source, label, transfer.begin());
    ends.push_back(transfer.end);
  }
  if (ends.empty())
    return nullptr;
  return [ends = std::move(ends)] {
    trace::Span span(trace::Activity::Waiting);
    for (const std::shared_future<void> &end : ends)
      end.wait();
  };
}

void RankStore::download(const ByteSet &bytes) {
  if (std::function<void()> wait = startDownload(bytes)) {
    wait();
    poll();
  }
}

void RankStore::land(const Transfer &transfer) {
  transfer.parcel.unpack([&](ByteRange whole, const std::byte *received) {
    trace::Span span(trace::Activity::Merging, whole.size());
    ledger.copies().forEach(whole, [&](ByteRange range, const Copies &copies) {
      if (!copies.isOwnedBy(memory))
        return;
      holdings.forEach(range, [&](ByteRange part, const Holding &holding) {
        std::byte *to = bytesAt(part.begin);
        const std::byte *from = received + (part.begin - whole.begin);
        if (copies.changed == Changed::All)
          std::memcpy(to, from, part.size());
        else if (copies.changed == Changed::WhereHostDiffers || !holding.snapshot)
          copyChanged(to, from, to, part.size());
        else
          copyChanged(to, from, to + holding.snapshot->distance, part.size());
      });
    });
  });
  ByteSet arrived = ledger.ownedBy(memory, transfer.bytes);
  ledger.recordCopy(arrived, hostMemory);
  holdings.update(arrived, [](Holding &holding) { holding.snapshot = nullptr; });
}

bool RankStore::poll() {
  size_t ended = uploads.remove_if([](const Transfer &transfer) { return isReady(transfer.end); });
  ended += downloads.remove_if([&](const Transfer &transfer) {
    if (!isReady(transfer.end))
      return false;
    land(transfer);
    return true;
  });
  return ended > 0;
}

bool RankStore::isSending(const ByteSet &bytes) const {
  return std::ranges::any_of(uploads, [&](const Transfer &transfer) {
    return transfer.bytes.intersects(bytes) && !isReady(transfer.end);
  });
}

bool RankStore::isReceiving(const ByteSet &bytes) const {
  return std::ranges::any_of(
      downloads, [&](const Transfer &transfer) { return transfer.bytes.intersects(bytes); });
}

} // namespace memcuda::cluster
