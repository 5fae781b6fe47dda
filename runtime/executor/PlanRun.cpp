#include "runtime/executor/PlanRun.h"

#include "runtime/memory/HostMemory.h"
#include "runtime/planning/Counting.h"
#include "runtime/support/Arithmetic.h"
#include "runtime/trace/Trace.h"

#include <cstring>

namespace memcuda {
namespace {

using trace::Activity;

/// The results of a smaller launch are likely to be read while they are still in the cache.
constexpr int64_t streamingBytes = 32 * MiB;

template <class Piece, class Item, class Convert>
std::vector<Piece> convertAll(const std::vector<Item> &items, Convert convert) {
  std::vector<Piece> pieces;
  pieces.reserve(items.size());
  for (const Item &item : items)
    pieces.push_back(convert(item));
  return pieces;
}

std::byte *hostEnd(const Transfer &transfer, std::byte *slot) {
  return transfer.slot ? slot + *transfer.slot : bytesAt(transfer.host.begin);
}

/// The processor's own prefetcher cannot foresee where the next row is, and short copies would wait
/// for each line of the slot too. The outer caches can await more lines at once than the innermost.
class RowPrefetcher {
public:
  RowPrefetcher(const Bundle &bundle, const std::byte *cells) : rest(bundle.rows), cells(cells) {}

  /// Fetches some way beyond this row.
  void reach(Row row) {
    constexpr uint32_t bytesAhead = 4 * KiB;
    for (; !rest.empty() && rest.front().offset < row.offset + bytesAhead; rest = rest.subspan(1)) {
      Row next = rest.front();
      fetch(next.address, next.bytes);
      fetch(addressOf(cells + next.offset), next.bytes);
    }
  }

private:
  static void fetch(Address begin, uint32_t bytes) {
    constexpr Address lineBytes = 64;
    // In a longer row, the processor takes over.
    Address end = begin + std::min<Address>(bytes, 2 * KiB);
    for (Address line = begin / lineBytes * lineBytes; line < end; line += lineBytes)
      __builtin_prefetch(bytesAt(line), /*rw=*/0, /*locality=*/2);
  }

  std::span<const Row> rest;
  const std::byte *cells;
};

template <class Visit> void forEachRow(const Bundle &bundle, const std::byte *cells, Visit visit) {
  RowPrefetcher prefetcher(bundle, cells);
  for (Row row : bundle.rows) {
    prefetcher.reach(row);
    visit(row);
  }
}

void gatherRows(const Bundle &bundle, std::byte *slot) {
  std::byte *cells = slot + bundle.cellsInSlot();
  if (!bundle.doubtful)
    return forEachRow(bundle, cells, [&](Row row) {
      std::memcpy(cells + row.offset, bytesAt(row.address), row.bytes);
    });
  gatherReadable(cells, convertAll<ByteRange>(bundle.rows, [](Row row) {
                   return ByteRange{row.address - row.offset % cellBytes,
                                    alignUp(row.address + row.bytes, cellBytes)};
                 }));
}

void scatterRows(const Bundle &bundle, const std::byte *slot) {
  const std::byte *cells = slot + bundle.cellsInSlot();
  const auto *mask = reinterpret_cast<const uint64_t *>(slot + bundle.maskInSlot());
  forEachRow(bundle, cells, [&](Row row) {
    if (bundle.snapshot)
      copyMarked(bytesAt(row.address), cells + row.offset, row.bytes, mask, row.offset);
    else
      std::memcpy(bytesAt(row.address), cells + row.offset, row.bytes);
  });
}

} // namespace

PlanRun::PlanRun(std::shared_ptr<const Plan> planned, const KernelCall &call,
                 DevicePool::Block memory)
    : plan(*planned), sharedPlan(std::move(planned)), block(std::move(memory)),
      device(bytesAt(alignUp(addressOf(block.get()), plan.deviceAlignment))), onDevice(call) {
  // A filter's survivors are not known yet.
  traffic = plan.outline ? plan.deviceBytes : 0;
  for (const Step &step : plan.steps)
    traffic += bytesOf(step.uploads, step.bundlesUp) + bytesOf(step.downloads, step.bundlesDown);

  for (size_t index = 0; index < plan.pointers.size(); ++index) {
    if (!plan.pointers[index])
      continue;
    Address moved = addressOf(resolve(*plan.pointers[index]));
    std::memcpy(&onDevice.arguments[call.kernel->table->pointers[index].offset], &moved,
                sizeof moved);
  }
}

void PlanRun::gather(const Transfer &upload, std::byte *slot) {
  if (!upload.slot)
    return;
  if (upload.doubtful)
    copyReadable(slot + *upload.slot, upload.host);
  else
    std::memcpy(slot + *upload.slot, bytesAt(upload.host.begin), upload.host.size());
}

RowBundle PlanRun::placeInSlot(const Bundle &bundle, std::byte *slot) const {
  std::ranges::copy(std::as_bytes(std::span(bundle.rows)), slot + bundle.slot);
  return {.rows = reinterpret_cast<const Row *>(slot + bundle.slot),
          .count = static_cast<uint32_t>(bundle.rows.size()),
          .cells = slot + bundle.cellsInSlot(),
          .cellCount = bundle.cellCount,
          .distance = addressOf(resolve(bundle.device)),
          .hasSnapshot = bundle.snapshot.has_value(),
          .snapshotDistance = addressOf(resolve(bundle.snapshot.value_or(bundle.device))),
          .mask = reinterpret_cast<uint16_t *>(slot + bundle.maskInSlot())};
}

int64_t PlanRun::stagedBytes(const std::vector<Transfer> &uploads) {
  int64_t bytes = 0;
  for (const Transfer &upload : uploads)
    bytes += upload.slot ? upload.host.size() : 0;
  return bytes;
}

int64_t PlanRun::stagedBytes(const std::vector<Merge> &merges) {
  int64_t bytes = 0;
  for (const Merge &merge : merges)
    bytes += merge.host.size();
  return bytes;
}

void PlanRun::start(const Step &step, Queue &queue, std::byte *slot) const {
  if (int64_t bytes = stagedBytes(step.uploads) + bytesOf({}, step.bundlesUp); bytes > 0) {
    trace::Span span(Activity::Staging, bytes);
    for (const Transfer &upload : step.uploads)
      gather(upload, slot);
    for (const Bundle &bundle : step.bundlesUp)
      gatherRows(bundle, slot);
  }
  submit(step, queue, slot);
}

void PlanRun::end(const Step &step, const std::byte *slot) const {
  if (step.merges.empty() && step.bundlesDown.empty())
    return;
  trace::Span span(Activity::Merging, stagedBytes(step.merges) + bytesOf({}, step.bundlesDown));
  for (const Bundle &bundle : step.bundlesDown)
    scatterRows(bundle, slot);
  for (const Merge &merge : step.merges)
    scatter(merge, slot);
}

void PlanRun::submit(const Step &step, Queue &queue, std::byte *slot) const {
  trace::Span span(Activity::Submitting);
  if (step.isUpload())
    submitUploads(step, queue, slot);
  if (!step.snapshots.empty())
    submitSnapshots(step, queue);
  submitBlocks(step, queue);
  if (!step.comparisons.empty() || !step.downloads.empty() || !step.bundlesDown.empty())
    submitDownloads(step, queue, slot);
}

void PlanRun::submitUploads(const Step &step, Queue &queue, std::byte *slot) const {
  trace::GpuSpan span(queue, Activity::Upload, bytesOf(step.uploads, step.bundlesUp));
  queue.copy(convertAll<Copy>(step.uploads, [&](const Transfer &upload) {
    return Copy{resolve(upload.device), hostEnd(upload, slot),
                static_cast<size_t>(upload.host.size())};
  }));
  for (const Bundle &bundle : step.bundlesUp)
    queue.unpack(placeInSlot(bundle, slot));
}

void PlanRun::submitSnapshots(const Step &step, Queue &queue) const {
  int64_t bytes = 0;
  for (const Snapshot &snapshot : step.snapshots)
    bytes += snapshot.bytes;
  trace::GpuSpan span(queue, Activity::DeviceCopy, bytes);
  queue.copy(convertAll<Copy>(step.snapshots, [&](const Snapshot &snapshot) {
    return Copy{resolve(snapshot.to), resolve(snapshot.from), static_cast<size_t>(snapshot.bytes)};
  }));
}

void PlanRun::submitBlocks(const Step &step, Queue &queue) const {
  if (!step.gpuBlocks.empty()) {
    trace::GpuSpan span(queue, Activity::Kernel, blockCount(step.gpuBlocks), onDevice.kernel);
    queue.run(onDevice, step.gpuBlocks);
  }
  if (step.listed) {
    queue.write(resolve(step.listed->room), step.listed->list.bytes());
    trace::GpuSpan span(queue, Activity::Kernel, step.listed->list.count, onDevice.kernel);
    queue.run(onDevice, step.listed->list, resolve(step.listed->room));
  }
}

void PlanRun::submitDownloads(const Step &step, Queue &queue, std::byte *slot) const {
  trace::GpuSpan span(queue, Activity::Download, bytesOf(step.downloads, step.bundlesDown));
  queue.scan(convertAll<ChangeScan>(step.comparisons, [&](const Comparison &comparison) {
    return ChangeScan{reinterpret_cast<uint64_t *>(slot + comparison.mask),
                      resolve(comparison.device), resolve(comparison.snapshot),
                      static_cast<size_t>(comparison.bytes)};
  }));
  queue.copy(convertAll<Copy>(step.downloads, [&](const Transfer &download) {
    return Copy{hostEnd(download, slot), resolve(download.device),
                static_cast<size_t>(download.host.size())};
  }));
  for (const Bundle &bundle : step.bundlesDown)
    queue.pack(placeInSlot(bundle, slot));
}

void PlanRun::scatter(const Merge &merge, const std::byte *slot) const {
  std::byte *to = bytesAt(merge.host.begin);
  const std::byte *from = slot + merge.slot;
  const auto *mask = reinterpret_cast<const uint64_t *>(slot);
  if (merge.maskBit && merge.valueBytes > 1)
    copyMarkedValues(to, from, merge.host.size(), mask, *merge.maskBit, merge.valueBytes);
  else if (merge.maskBit)
    copyMarked(to, from, merge.host.size(), mask, *merge.maskBit);
  else if (merge.uploaded || merge.unlessEqual)
    copyChanged(to, from, merge.uploaded ? slot + *merge.uploaded : to, merge.host.size());
  else if (traffic >= streamingBytes && merge.host.size() >= pageBytes)
    streamingCopy(to, from, merge.host.size());
  else
    std::memcpy(to, from, merge.host.size());
}

} // namespace memcuda
