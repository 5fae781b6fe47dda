#include "runtime/residency/Ledger.h"

namespace memcuda::residency {
namespace {

template <class State> State changed(State state, const std::function<void(State &)> &change) {
  change(state);
  return state;
}

} // namespace

const Writer &writerOf(SiteRecord &site, const std::string &name) {
  struct Writers {
    std::mutex mutex;
    std::map<std::pair<SiteRecord *, std::string>, Writer> all;
  };
  static Writers &writers = *new Writers;
  std::scoped_lock lock(writers.mutex);
  return writers.all.try_emplace({&site, name}, Writer{site, name}).first->second;
}

void Ledger::changeClaims(const ByteSet &bytes, const std::function<void(Claim &)> &change) {
  // One more region around kept data changes nothing for a launch.
  ByteSet affected = claimMap.select(bytes, [&](const Claim &before) {
    Claim after = changed(before, change);
    return after.isKept() != before.isKept() || after.adopter != before.adopter ||
           after.exposedIn != before.exposedIn;
  });
  noteLayoutChange(affected);
  if (!affected.empty())
    forgottenBytes = 0;
  claimMap.update(bytes, [&](Claim &claim) {
    change(claim);
    if (!claim.isKept())
      claim = {.adopter = claim.adopter};
  });
  recordHostWrite(claimMap.select(bytes, std::not_fn(&Claim::isHeld)));
}

void Ledger::changeCopies(const ByteSet &bytes, const std::function<void(Copies &)> &change) {
  ByteSet affected = copyMap.select(
      bytes, [&](const Copies &before) { return changed(before, change) != before; });
  copyMap.update(affected, change);
  log(affected, false);
}

void Ledger::recordWrite(const ByteSet &bytes, MemoryId gpu, Changed changed,
                         const Writer &writer) {
  changeCopies(bytes, [&](Copies &copies) {
    // What an earlier kernel changed must still go home, on whichever GPU that ran.
    if (changed == Changed::All || !copies.isAway() || !copies.isIn(gpu))
      copies.changed = changed;
    if (!copies.isOwnedBy(gpu))
      copies = {only(gpu), copies.changed, &writer, nullptr, gpu};
    copies.holders = only(gpu);
  });
}

void Ledger::recordHostWrite(const ByteSet &bytes) {
  changeCopies(bytes, [](Copies &copies) { copies = {}; });
}

void Ledger::recordCopy(const ByteSet &bytes, MemoryId memory) {
  changeCopies(bytes, [&](Copies &copies) {
    copies.holders |= only(memory);
    if (memory == hostMemory)
      copies = {copies.holders};
  });
}

void Ledger::recordDrop(const ByteSet &bytes, MemoryId memory) {
  changeCopies(bytes, [&](Copies &copies) {
    if (copies.isOwnedBy(memory))
      copies = {};
    else if (copies.holders != Copies::everywhere)
      copies.holders &= ~only(memory);
  });
}

ByteSet Ledger::ownedBy(MemoryId memory, const ByteSet &bytes) const {
  return copyMap.select(bytes, [&](const Copies &copies) { return copies.isOwnedBy(memory); });
}

ByteSet Ledger::lackingSnapshots(MemoryId memory, const ByteSet &unsure) const {
  return copyMap.select(claimMap.select(unsure, &Claim::adopter), [&](const Copies &copies) {
    return !copies.isAway() || !copies.isIn(memory);
  });
}

void Ledger::log(const ByteSet &bytes, bool isLayout) {
  constexpr size_t fewRanges = 8;
  constexpr size_t remembered = 128;
  if (bytes.rangeCount() > fewRanges)
    return log(bytes.hull(), isLayout);
  for (ByteRange range : bytes) {
    recent.push_back({range, isLayout});
    ++logged;
    if (recent.size() <= remembered)
      continue;
    if (recent.front().isLayout)
      forgottenLayout = logged - remembered;
    recent.pop_front();
  }
}

std::optional<Ledger::Changes> Ledger::changesSince(uint64_t epoch) const {
  if (epoch < forgottenLayout)
    return std::nullopt;
  std::vector<ByteRange> layout;
  std::vector<ByteRange> copies;
  size_t known = std::min<size_t>(logged - epoch, recent.size());
  if (known < logged - epoch)
    copies.push_back(allMemory);
  for (size_t index = recent.size() - known; index < recent.size(); ++index)
    (recent[index].isLayout ? layout : copies).push_back(recent[index].range);
  return Changes{ByteSet(std::move(layout)), ByteSet(std::move(copies))};
}

} // namespace memcuda::residency
