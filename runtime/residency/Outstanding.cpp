#include "runtime/residency/Outstanding.h"

namespace memcuda::residency {
namespace {

constexpr uint64_t legacy = 0;

} // namespace

void Outstanding::close(Batch &batch) {
  if (!batch.end)
    batch.end = batch.stream == legacy ? gpu.queueOf(legacyStream())->mark() : gpu.markAllStreams();
  batch.closed = true;
}

void Outstanding::waitForSideWork(const Accesses &accesses, const SideWork *own) const {
  for (SideWork *work : sideWork)
    if (work != own)
      work->await(accesses);
}

void Outstanding::orderBefore(Queue &queue, uint64_t id, const Accesses &accesses,
                              const SideWork *own) {
  waitForSideWork(accesses, own);
  for (Batch &batch : batches) {
    if (batch.precedes(id) || !batch.accesses.conflictWith(accesses))
      continue;
    close(batch);
    queue.waitFor(*batch.end);
    batch.lastFollower = id;
  }
}

void Outstanding::orderAllStreamsBefore(const Accesses &accesses) {
  waitForSideWork(accesses);
  for (Batch &batch : batches) {
    if (batch.lastFollower == anyStream || !batch.accesses.conflictWith(accesses))
      continue;
    close(batch);
    gpu.holdAllStreams(*batch.end);
    batch.lastFollower = anyStream;
  }
}

void Outstanding::add(Queue *queue, uint64_t id, const Accesses &accesses, uint64_t &receipt) {
  auto batch = std::ranges::find_if(
      batches, [&](const Batch &candidate) { return candidate.stream == id && !candidate.closed; });
  bool marksNow = id != legacy && id != anyStream;
  if (batch == batches.end()) {
    // A new batch ends after its stream's older ones, so it replaces those that it includes.
    std::erase_if(batches, [&](const Batch &older) {
      return older.stream == id && (older.accesses.writes - accesses.writes).empty() &&
             (older.accesses.reads - accesses.reads).empty();
    });
    forgetFinished();
    batch = batches.insert(batches.end(), {id, ++receipts, {}, marksNow ? queue->mark() : nullptr});
  } else if (marksNow) {
    queue->markAgain(*batch->end);
  }
  if (receipt == batch->receipt)
    return;
  batch->accesses.reads |= accesses.reads;
  batch->accesses.writes |= accesses.writes;
  receipt = batch->receipt;
  // Adding to a batch takes time for each range that it has.
  constexpr size_t manyRanges = 256;
  auto rangesOf = [](const Accesses &of) { return of.reads.rangeCount() + of.writes.rangeCount(); };
  if (id != anyStream && rangesOf(batch->accesses) > manyRanges * rangesOf(accesses))
    close(*batch);
}

void Outstanding::forgetFinished() {
  if (batches.size() < tidyAt)
    return;
  std::erase_if(batches, [](const Batch &batch) { return batch.end && batch.end->isReached(); });
  tidyAt = std::max<size_t>(8, 2 * batches.size());
}

Outstanding::Markers Outstanding::markersFor(const Accesses &accesses,
                                             std::optional<uint64_t> except, const SideWork *own) {
  waitForSideWork(accesses, own);
  Markers markers;
  for (Batch &batch : batches) {
    if (batch.stream == except || !batch.accesses.conflictWith(accesses))
      continue;
    close(batch);
    markers.push_back(batch.end);
  }
  return markers;
}

void Outstanding::forget(const Markers &markers) {
  std::erase_if(batches,
                [&](const Batch &batch) { return std::ranges::count(markers, batch.end) > 0; });
}

void Outstanding::waitFor(const Accesses &accesses, const SideWork *own) {
  Markers markers = markersFor(accesses, std::nullopt, own);
  for (const std::shared_ptr<Marker> &marker : markers)
    marker->wait();
  forget(markers);
}

bool Outstanding::legacyStreamCovers(const Accesses &accesses) const {
  bool any = false;
  for (const Batch &batch : batches) {
    if (!batch.accesses.conflictWith(accesses))
      continue;
    if (!batch.precedes(legacy))
      return false;
    any = true;
  }
  return any;
}

void Outstanding::forgetLegacyStream() {
  std::erase_if(batches, [](const Batch &batch) { return batch.precedes(legacy); });
}

} // namespace memcuda::residency
