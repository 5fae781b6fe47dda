#include "runtime/planning/Packing.h"

#include "runtime/support/Arithmetic.h"

#include <cassert>
#include <utility>

namespace memcuda {
namespace {

/// Staged bytes keep their place within a cache line, so both ends of a copy are aligned alike.
constexpr int64_t lineBytes = 64;
/// Smaller pinned ranges are staged, since a slot's worth of them then moves at once.
constexpr int64_t leastDirectBytes = 16 * KiB;

/// Calls `visit(window, range)` for each range of `bytes`, all of which lie in windows.
template <class Visit> void forEachRange(const Layout &layout, const ByteSet &bytes, Visit visit) {
  for (const Window &window : layout.windows)
    for (ByteRange range : bytes.overlapping(window.host))
      visit(window, intersect(range, window.host));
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

  Transfer transfer = {range, window.deviceOffset(range.begin), std::nullopt, window.doubtful};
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
    if (range.size() >= leastDirectBytes)
      large.push_back(range);
  return ByteSet(std::move(large));
}

void Packer::addUploads(const ByteSet &bytes) {
  ByteSet direct = directPart(bytes);
  for (bool isDirect : {true, false}) {
    forEachRange(
        layout, isDirect ? direct : bytes - direct, [&](const Window &window, ByteRange rest) {
          while (!rest.empty()) {
            Transfer upload = reserve(window, rest, isDirect);
            current().uploads.push_back(upload);
            ByteRange kept = (unsure & upload.host).hull();
            if (!kept.empty())
              current().snapshots.push_back({window.deviceOffset(kept.begin),
                                             window.snapshotOffset(kept.begin), kept.size()});
            rest.begin = upload.host.end;
          }
        });
  }
}

void Packer::addRun(BlockSet blocks) { current().gpuBlocks = std::move(blocks); }

void Packer::addDownloads(const ByteSet &written) {
  ByteSet direct = directPart(written - unsure);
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
  auto slotOf = [&](Address address) { return *download.slot + (address - download.host.begin); };
  for (ByteRange range : written - unsure)
    current().merges.push_back({range, slotOf(range.begin)});

  // One mask spans the transfer's unsure bytes, so that it has a known size however many they are.
  ByteSet doubted = written & unsure;
  if (doubted.empty())
    return;
  ByteRange compared = doubted.hull();
  int64_t mask = alignUp(slotUsed, sizeof(uint64_t));
  int64_t maskBytes = ceilDivide<int64_t>(compared.size(), 64) * 8;
  stagedUsed += mask - slotUsed + sizeof(uint64_t);
  slotUsed = mask + maskBytes;
  assert(slotUsed <= slotBytesFor(sizes.staged));
  current().comparisons.push_back({window.deviceOffset(compared.begin),
                                   window.snapshotOffset(compared.begin), mask, compared.size()});
  for (ByteRange range : doubted)
    current().merges.push_back(
        {range, slotOf(range.begin), mask * 8 + (range.begin - compared.begin)});
}

} // namespace memcuda
