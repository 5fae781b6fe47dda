#include "runtime/planning/Packing.h"

#include "runtime/support/Arithmetic.h"

#include <cassert>
#include <utility>

namespace memcuda {
namespace {

/// Staged bytes keep their place within a cache line, so both ends of a copy are aligned alike.
constexpr int64_t lineBytes = 64;

/// Calls `visit(window, range)` for each range of `bytes`, all of which lie in windows.
template <class Visit> void forEachRange(const Layout &layout, const ByteSet &bytes, Visit visit) {
  for (const Window &window : layout.windows)
    for (ByteRange range : bytes.overlapping(window.host))
      visit(window, intersect(range, window.host));
}

int64_t slotOf(const Transfer &staged, Address address) {
  return *staged.slot + (address - staged.host.begin);
}

} // namespace

Step &Packer::current() {
  if (steps.empty())
    startStep();
  return steps.back();
}

void Packer::startStep() {
  steps.emplace_back();
  slotUsed = stagedUsed = directUsed = 0;
}

std::vector<Step> Packer::take() { return std::exchange(steps, {}); }

Transfer Packer::reserve(const Window &window, ByteRange range, bool direct) {
  for (ByteRange registration : pinned)
    if (direct && registration.contains(range.begin))
      range = intersect(range, registration);
  current();
  int64_t &used = direct ? directUsed : stagedUsed;
  int64_t limit = direct ? sizes.direct : sizes.staged;
  // A range is not cut just to fill the last of a step.
  if (limit - used < std::min(range.size(), limit / 4) + lineBytes && used > 0)
    startStep();

  Transfer transfer = {range, window.placeOf(range.begin), std::nullopt, window.doubtful};
  if (!direct) {
    transfer.slot = alignLike(slotUsed, range.begin, lineBytes);
    used += *transfer.slot - slotUsed;
  }
  if (range.size() > limit - used) {
    Address cut = (range.begin + limit - used) / lineBytes * lineBytes;
    transfer.host.end = std::min(range.end, std::max(cut, range.begin + lineBytes));
  }
  used += transfer.host.size();
  if (!direct)
    slotUsed = *transfer.slot + transfer.host.size();
  return transfer;
}

ByteSet Packer::directPart(const ByteSet &bytes) const {
  std::vector<ByteRange> large;
  for (ByteRange range : bytes &ByteSet(pinned))
    if (range.size() >= sizes.leastDirect)
      large.push_back(range);
  return ByteSet(std::move(large));
}

void Packer::addUploads(const ByteSet &bytes) {
  ByteSet direct = directPart(doubts.baseline == Baseline::Upload ? bytes - doubts.unsure : bytes);
  for (bool isDirect : {true, false}) {
    forEachRange(layout, isDirect ? direct : bytes - direct,
                 [&](const Window &window, ByteRange rest) {
                   while (!rest.empty()) {
                     Transfer upload = reserve(window, rest, isDirect);
                     current().uploads.push_back(upload);
                     addSnapshots(window, upload.host);
                     rest.begin = upload.host.end;
                   }
                 });
  }
}

void Packer::addSnapshots(const Window &window, ByteRange uploaded) {
  ByteRange brief = (doubts.unsure & uploaded).hull();
  if (!brief.empty() && doubts.baseline == Baseline::Snapshot)
    current().snapshots.push_back(
        {window.placeOf(brief.begin), window.snapshotOf(brief.begin), brief.size()});
  // Gaps shorter than a page have memory wherever their ends have.
  for (ByteRange lasting : (doubts.lasting & uploaded).withGapsClosed(pageBytes))
    current().snapshots.push_back({window.placeOf(lasting.begin),
                                   Place::at(lasting.begin + window.home->snapshotDistance),
                                   lasting.size()});
}

void Packer::addRun(BlockSet blocks) { current().gpuBlocks = std::move(blocks); }

void Packer::addDownloads(const ByteSet &written) {
  ByteSet direct = directPart(written - doubts.unsure);
  ByteSet staged = written - direct;
  for (bool isDirect : {true, false}) {
    for (const Window &window : layout.windows) {
      ByteSet moved =
          isDirect ? direct & window.host : (staged & window.host).withGapsClosed(shortGapBytes);
      for (ByteRange rest : moved) {
        while (!rest.empty()) {
          Transfer download = reserve(window, rest, isDirect);
          current().downloads.push_back(download);
          if (!isDirect)
            addMerges(window, download, staged & download.host);
          rest.begin = download.host.end;
        }
      }
    }
  }
}

void Packer::addMerges(const Window &window, const Transfer &download, const ByteSet &written) {
  std::vector<Merge> &merges = current().merges;
  for (ByteRange range : written - doubts.unsure)
    merges.push_back({range, slotOf(download, range.begin)});

  ByteSet doubted = written & doubts.unsure;
  if (doubted.empty())
    return;
  if (doubts.baseline == Baseline::Snapshot)
    return addMaskedMerges(window, download, doubted);
  if (doubts.baseline == Baseline::Host) {
    for (ByteRange range : doubted)
      merges.push_back({.host = range, .slot = slotOf(download, range.begin), .unlessEqual = true});
    return;
  }
  for (const Transfer &upload : current().uploads)
    for (ByteRange range : doubted &upload.host)
      merges.push_back({.host = range,
                        .slot = slotOf(download, range.begin),
                        .uploaded = slotOf(upload, range.begin)});
}

/// One mask spans the transfer's unsure bytes, so that it has a known size however many they are.
void Packer::addMaskedMerges(const Window &window, const Transfer &download,
                             const ByteSet &doubted) {
  ByteRange compared = doubted.hull();
  int64_t mask = alignUp(slotUsed, sizeof(uint64_t));
  int64_t maskBytes = ceilDivide<int64_t>(compared.size(), 64) * 8;
  stagedUsed += mask - slotUsed + sizeof(uint64_t);
  slotUsed = mask + maskBytes;
  assert(slotUsed <= slotBytesFor(sizes.staged));
  current().comparisons.push_back(
      {window.placeOf(compared.begin), window.snapshotOf(compared.begin), mask, compared.size()});
  for (ByteRange range : doubted)
    current().merges.push_back(
        {range, slotOf(download, range.begin), mask * 8 + (range.begin - compared.begin)});
}

} // namespace memcuda
