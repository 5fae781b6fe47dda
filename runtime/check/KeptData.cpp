#include "runtime/check/KeptData.h"

#include "runtime/check/Findings.h"
#include "runtime/check/Heap.h"
#include "runtime/launch/Machine.h"
#include "runtime/memory/HostMemory.h"
#include "runtime/pinned/Pinned.h"
#include "runtime/residency/Residence.h"

#include <ranges>

namespace memcuda::check {
namespace {

bool holds(const ByteSet &set, Address byte) { return !set.overlapping({byte, byte + 1}).empty(); }

/// The pages of `range` where no other code can be hindered by protection.
ByteRange privatePages(ByteRange range) {
  ByteRange pages = watch::pagesAround(range);
  if (heap::isolatedBlockAround(range.begin) == range || pinned::owns(bytesAt(range.begin)))
    return pages;
  // CUDA's pinned pages hold nothing but other pinned arrays. A registered range is any memory.
  MemoryRegion region = classify(range.begin);
  if (region.kind == MemoryKind::Pinned && region.begin % pageBytes == 0 &&
      pages.end <= static_cast<Address>(region.end))
    return pages;
  return {alignUp(range.begin, pageBytes), range.end / pageBytes * pageBytes};
}

} // namespace

std::string KeptData::Keep::name() const {
  return "'" + std::string(text) + "' (kept at " + placeText(site) + ")";
}

void KeptData::add(const abi::Site &site, const abi::RangeList::Named &section,
                   const ByteSet &bytes, const abi::RangeList *region) {
  if (bytes.empty())
    return;
  ByteRange range = bytes.hull();
  Keep &keep =
      keeps.emplace_back(Keep{site, section.text, section.base, bytes, region, isMapped(range)});
  // Unknown memory may hold what the kernel gets with no fault first, as a stream's buffer does.
  static const ByteRange variables = executableImage().variables;
  ByteSet own = privatePages(range);
  ByteSet known = ByteSet(threadStack()) | variables |
                  watch::pagesAround(heap::isolatedBlockAround(range.begin));
  keep.sharedPages = (known & watch::pagesAround(range)) - own;
  keep.pages = own | keep.sharedPages;
  if (!region && threadStack().contains(range)) {
    keep.frame = frameAround(range.begin);
    keep.thread = std::this_thread::get_id();
  }

  ByteSet fresh = bytes - kept;
  kept |= bytes;
  heap::setKept(kept);
  // Scratch is never uploaded, so even the host's first write to it needs an update.
  if (section.role == abi::Role::Scratch) {
    shareWithGpu(fresh);
    untouchedScratch |= fresh;
  } else {
    shadowed -= untouchedScratch & bytes;
    untouchedScratch -= bytes;
  }
}

void KeptData::endRegion(const abi::RangeList &region) {
  std::erase_if(keeps, [&](const Keep &keep) { return keep.region == &region; });
}

void KeptData::endMap(ByteSet bytes) {
  for (Keep &keep : std::views::reverse(keeps)) {
    if (keep.region || keep.bytes.overlapping(bytes.hull()).empty())
      continue;
    ByteSet ended = keep.bytes & bytes;
    keep.bytes -= ended;
    bytes -= ended;
  }
  dropEmptyKeeps();
}

void KeptData::dropEmptyKeeps() {
  std::erase_if(keeps, [](const Keep &keep) { return keep.bytes.empty(); });
}

void KeptData::forget(const ByteSet &bytes) {
  if (bytes.empty())
    return;
  for (Keep &keep : keeps)
    keep.bytes -= bytes;
  dropEmptyKeeps();
  settle(bytes);
  shadowed -= bytes;
  untouchedScratch -= bytes;
  shadow.keepOnly(shadowed);
  kept -= bytes;
  heap::setKept(kept);
}

ByteSet KeptData::keptBy(const abi::RangeList &region) const {
  std::vector<ByteSet> parts;
  for (const Keep &keep : keeps)
    if (keep.region == &region)
      parts.push_back(keep.bytes);
  return unite(std::move(parts));
}

ByteSet KeptData::changedByHost(const ByteSet &bytes) const {
  ByteSet changed = shadow.changedAmong(onGpu(bytes));
  // A graph's launches are not checked, and their results come home at any time.
  if (!changed.empty())
    changed -=
        residency::Locked()->ledger.claims().select(changed, &residency::Claim::graphWritesIn);
  return changed;
}

ByteSet KeptData::stale(const ByteSet &bytes) const {
  ByteSet found;
  for (const auto &[writer, written] : staleBytes)
    found |= written & bytes;
  // The watch misses the stores that other threads make while one is in the runtime.
  constexpr int64_t widestValue = 16;
  std::vector<ByteRange> nearby;
  for (ByteRange range : found)
    nearby.push_back(range.widenedBy(widestValue));
  std::vector<ByteRange> overwritten;
  for (ByteRange range : changedByHost(ByteSet(std::move(nearby)) & allStale()))
    overwritten.push_back(range.widenedBy(widestValue));
  return found - ByteSet(std::move(overwritten));
}

ByteSet KeptData::allStale() const {
  ByteSet all;
  for (const auto &[writer, written] : staleBytes)
    all |= written;
  return all;
}

void KeptData::shareWithGpu(const ByteSet &bytes) {
  ByteSet shared = bytes & kept;
  shadowed |= shared;
  untouchedScratch -= shared;
  shadow.record(shared);
}

void KeptData::gpuWrote(const std::string &writer, const ByteSet &written) {
  ByteSet bytes = written & kept;
  due |= bytes;
  doubtful -= bytes;
  stopWatching(bytes);
  if (!bytes.empty())
    staleBytes[writer] |= bytes;
}

void KeptData::settle(const ByteSet &bytes) {
  due -= bytes;
  doubtful -= bytes;
  stopWatching(bytes);
}

void KeptData::stopWatching(const ByteSet &bytes) {
  if (bytes.empty())
    return;
  for (auto &[writer, written] : staleBytes)
    written -= bytes;
  std::erase_if(staleBytes, [](const auto &entry) { return entry.second.empty(); });
}

const KeptData::Keep *KeptData::keepAround(Address byte) const {
  auto found =
      std::ranges::find_if(keeps, [&](const Keep &keep) { return holds(keep.bytes, byte); });
  return found == keeps.end() ? nullptr : &*found;
}

std::string KeptData::describe(ByteRange range) const {
  const Keep *keep = keepAround(range.begin);
  if (!keep)
    return "kept data";
  return bytesText(intersect(range, keep->bytes.hull()), keep->base) + " of " + keep->name();
}

void KeptData::reportMissingUpdateDevice(const std::string &culprit, const std::string &subject,
                                         const ByteSet &bytes, const std::string &what) const {
  std::string start = culprit + ": missing 'update device': " + subject + " ";
  std::string end = what + ", which the host has changed";
  ByteSet rest = bytes;
  for (const Keep &keep : keeps) {
    ByteSet part = rest & keep.bytes;
    if (part.empty())
      continue;
    rest -= part;
    if (isNew("update device " + culprit + keep.name()))
      report((start + describe(*part.begin())).append(end));
  }
}

void KeptData::reportMissingUpdateHost(const ByteSet &bytes, Address code,
                                       const std::function<std::string()> &describeUse) {
  for (const Keep &keep : keeps) {
    for (auto &[writer, written] : staleBytes) {
      ByteSet part = bytes & keep.bytes & written;
      if (part.empty())
        continue;
      written -= keep.bytes;
      // Describing is slow, and one line of source may be many instructions.
      std::string topic = "update host " + writer + keep.name();
      if (!isNew(topic + std::to_string(code)))
        continue;
      std::string start = writer + ": missing 'update host': it wrote " + describe(*part.begin());
      if (std::string end = ", which " + describeUse(); isNew(topic + end))
        report(start + end);
    }
  }
}

void KeptData::reportChangedUnderTasks(const abi::Site &tasks, const ByteSet &bytes) const {
  if (bytes.empty() || !isNew("tasks " + placeText(tasks)))
    return;
  report(placeText(tasks) + ": 'tasks': missing 'update host': the host has changed " +
         describe(*bytes.begin()) + ", which a task may still have been using");
}

void KeptData::reportFreed(const ByteSet &bytes, const std::string &how) {
  ByteSet rest = bytes;
  for (const Keep &keep : keeps) {
    if ((rest & keep.bytes).empty())
      continue;
    rest -= keep.bytes;
    std::string text = placeText(keep.site) + ": '" + keep.site.kernel + "' still keeps '" +
                       keep.text + "', but its memory " + how;
    if (isNew(text))
      report(text);
  }
  forget(bytes);
}

void KeptData::reportVanished(const ByteSet &bytes, const std::string &when) {
  ByteSet unmapped;
  ByteSet returned;
  for (const Keep &keep : keeps) {
    if (keep.wasMapped && !bytes.overlapping(keep.bytes.hull()).empty() &&
        !std::ranges::all_of(keep.bytes, isMapped))
      unmapped |= keep.bytes;
    if (!keep.frame || keep.thread != std::this_thread::get_id())
      continue;
    // On a coroutine's stack, nothing can be said about the thread's own.
    std::optional<Frame> now = frameAround(keep.bytes.hull().begin);
    if (now && now != keep.frame && threadStack().contains(addressOf(&now)))
      returned |= keep.bytes;
  }
  reportFreed(unmapped, "was freed before " + when);
  reportFreed(returned, "belonged to a function that returned before " + when);
}

watch::Request KeptData::watchRequest() const {
  watch::Request request = {allStale()};
  for (const Keep &keep : keeps) {
    if (request.stale.overlapping(keep.bytes.hull()).empty())
      continue;
    request.pages |= keep.pages;
    request.sharedPages |= keep.sharedPages;
  }
  return request;
}

} // namespace memcuda::check
