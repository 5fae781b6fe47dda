// How kept data moves when no launch moves it.
#include "runtime/devices/CudaGpu.h"
#include "runtime/launch/Machine.h"
#include "runtime/planning/Moves.h"
#include "runtime/residency/Store.h"
#include "runtime/support/DeviceTotals.h"
#include "runtime/trace/Review.h"

namespace memcuda::residency {
namespace {

/// A few small ranges gain nothing from sharing a slot, and staging them takes a worker.
int64_t leastDirectAmong(const ByteSet &bytes) {
  constexpr size_t few = 4;
  return bytes.rangeCount() <= few ? 1 : Packer::leastDirectBytes;
}

std::vector<ByteRange> registrationsAmong(const ByteSet &bytes) {
  std::vector<ByteRange> pinned;
  ByteRange last;
  // One question covers the rows of an array.
  for (ByteRange rest : bytes.withGapsClosed(pageBytes)) {
    while (rest.size() >= leastDirectAmong(bytes)) {
      if (!last.contains(rest.begin)) {
        MemoryRegion region = classify(rest.begin);
        if (region.kind != MemoryKind::Pinned)
          break;
        last = {static_cast<Address>(region.begin), static_cast<Address>(region.end)};
        pinned.push_back(last);
      }
      rest.begin = last.end;
    }
  }
  return pinned;
}

std::vector<ByteRange> writableRegistrationsAmong(const ByteSet &bytes) {
  std::vector<ByteRange> pinned = registrationsAmong(bytes);
  if (gpuMode() == GpuMode::Cuda)
    std::erase_if(pinned, [](ByteRange range) { return !isWritableByGpu(range.begin); });
  return pinned;
}

Packer::Sizes piecesFor(const ByteSet &bytes, unsigned threads) {
  Packer::Sizes sizes = Station::piecesFor(bytes.bytes(), threads);
  sizes.leastDirect = leastDirectAmong(bytes);
  return settings().chunkBytes ? sizes.limitedTo(*settings().chunkBytes) : sizes;
}

} // namespace

std::vector<Home> Store::homesOf(const ByteSet &bytes) const {
  std::vector<Home> homes;
  auto add = [&](ByteRange range) {
    Home home = {range, data.distanceOf(range).value_or(0),
                 snapshots.distanceOf(range).value_or(0)};
    if (!homes.empty() && homes.back().distance == home.distance &&
        homes.back().snapshotDistance == home.snapshotDistance)
      homes.back().host.end = range.end;
    else
      homes.push_back(home);
  };
  // Zones begin and end on these boundaries, and one range may lie in two zones.
  for (ByteRange rest : bytes) {
    for (Address cut = 0; !rest.empty(); rest.begin = cut) {
      cut = std::min(rest.end, alignUp(rest.begin + 1, Gpu::addressAlignment));
      add({rest.begin, cut});
    }
  }
  return homes;
}

void Store::run(Plan plan, const Accesses &accesses) {
  PlanRun transfers(std::move(plan), {}, nullptr);
  work.waitForSideWork(accesses);
  // Going behind the work in its own stream saves a round trip to the GPU.
  if (transfers.plan.steps.size() == 1 && work.legacyStreamCovers(accesses)) {
    if (std::optional<Station::Seat> seat = station->takeSeat()) {
      Executor::executeAlone(transfers, station->slotOf(*seat), *gpu.queueOf(legacyStream()),
                             [] {});
      return work.forgetLegacyStream();
    }
  }
  work.waitFor(accesses);
  executor.execute(transfers, *station);
}

Plan Store::planToSend(const ByteSet &bytes, bool doubtful) const {
  return planUpload({bytes, homesOf(bytes), registrationsAmong(bytes),
                     piecesFor(bytes, executor.threads()), doubtful});
}

void Store::recordSent(const ByteSet &bytes, SiteRecord &site) {
  ledger.recordCopy(bytes, memory);
  site.add({.bytesToGpu = static_cast<uint64_t>(bytes.bytes()),
            .peakGpuBytes = static_cast<uint64_t>(station->pool.bytesInUse())});
}

void Store::upload(const ByteSet &bytes, SiteRecord &site, bool doubtful) {
  if (bytes.empty())
    return;
  run(planToSend(bytes, doubtful), {{}, bytes});
  recordSent(bytes, site);
}

ByteSet Store::owned(const ByteSet &bytes) const { return ledger.ownedBy(memory, bytes); }

std::vector<Plan> Store::plansToFetch(const ByteSet &bytes) const {
  // The program itself may have been told of the fault.
  if (gpu.faults() != faultsSeen)
    throw std::runtime_error("the GPU has failed");
  auto told = [&](Changed changed) {
    return ledger.copies().select(bytes,
                                  [&](const Copies &copies) { return copies.changed == changed; });
  };
  ByteSet bySnapshot = told(Changed::WhereSnapshotDiffers);
  Move move = {bytes - bySnapshot, homesOf(bytes), writableRegistrationsAmong(bytes),
               piecesFor(bytes, executor.threads())};
  std::vector<Plan> plans;
  if (!move.bytes.empty()) {
    // Kept bytes are no other thread's, so memory that the GPU may write needs no comparing.
    ByteSet compared = told(Changed::WhereHostDiffers) - ByteSet(move.pinned);
    plans.push_back(planDownload(move, compared, Packer::Baseline::Host));
  }
  if (!bySnapshot.empty()) {
    move.bytes = bySnapshot;
    plans.push_back(planDownload(move, bySnapshot, Packer::Baseline::Snapshot));
  }
  return plans;
}

void Store::recordFetched(const ByteSet &bytes) {
  bytesExchanged += bytes.bytes();
  credit(bytes);
  ByteSet inGraphs = ledger.claims().select(bytes, &Claim::graphWritesIn);
  ledger.recordCopy(bytes - inGraphs, hostMemory);
}

void Store::download(const ByteSet &wanted) {
  ByteSet bytes = owned(wanted);
  if (bytes.empty())
    return;
  for (Plan &plan : plansToFetch(bytes))
    run(std::move(plan), {bytes, {}});
  if (trace::wantsStatistics())
    trace::reviewDownload(bytes);
  recordFetched(bytes);
}

bool Store::spill(const ByteSet &range) {
  ByteSet bytes = owned(range);
  if (bytes.empty())
    return true;
  std::shared_ptr<const Spill> room;
  try {
    room = std::make_shared<Spill>(bytes.hull());
  } catch (const std::bad_alloc &) {
    return false;
  }
  Move move = {bytes.shiftedBy(room->distance), {}, {}, piecesFor(bytes, executor.threads())};
  move.homes = {{move.bytes.hull(), homesOf(bytes).front().distance - room->distance}};
  run(planDownload(move, {}, Packer::Baseline::Host), {bytes, {}});
  credit(bytes);
  ledger.changeCopies(bytes, [&](Copies &copies) {
    copies.holders = 0;
    copies.spill = room;
  });
  return true;
}

void Store::credit(const ByteSet &downloaded) const {
  ledger.copies().forEach(downloaded, [](ByteRange range, const Copies &copies) {
    copies.writer->site.add({.bytesFromGpu = static_cast<uint64_t>(range.size())});
  });
}

ByteSet Store::lackingSnapshots(const ByteSet &unsure) const {
  return ledger.lackingSnapshots(memory, unsure);
}

void Store::snapshot(Queue &queue, const ByteSet &unsure) {
  ByteSet bytes = present(lackingSnapshots(unsure));
  std::vector<Copy> copies;
  for (const Home &home : homesOf(bytes))
    for (ByteRange range : bytes &home.host)
      copies.push_back({bytesAt(range.begin + home.snapshotDistance),
                        bytesAt(range.begin + home.distance), static_cast<size_t>(range.size())});
  trace::GpuSpan span(queue, trace::Activity::DeviceCopy, bytes.bytes());
  queue.copy(copies);
}

} // namespace memcuda::residency
