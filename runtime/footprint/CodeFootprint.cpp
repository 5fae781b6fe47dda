#include "runtime/footprint/CodeFootprint.h"

namespace memcuda {
namespace {

/// Converts patterns of offsets into sets of addresses.
class Collector {
public:
  explicit Collector(Address base) : base(base) {}

  ByteSet covering(const std::vector<Pattern> &patterns) {
    std::vector<ByteRange> ranges;
    for (const Pattern &pattern : patterns) {
      Cover covered = cover(located(pattern));
      spansGaps = spansGaps || covered.spansGaps;
      fillsGaps = fillsGaps || !covered.isExact;
      ranges.insert(ranges.end(), covered.bytes.begin(), covered.bytes.end());
    }
    return ByteSet(std::move(ranges));
  }

  /// Adds to `sure` what can be listed, and returns the patterns that cannot.
  std::vector<Pattern> listing(const std::vector<Pattern> &patterns, Detail detail,
                               ByteSet &sure) const {
    std::vector<ByteRange> ranges;
    std::vector<Pattern> tooFine;
    for (const Pattern &pattern : patterns) {
      std::optional<ByteSet> bytes = exactBytes(located(pattern));
      if (!bytes && detail == Detail::Fine)
        if (Cover covered = cover(located(pattern)); covered.isExact)
          bytes = std::move(covered.bytes);
      if (bytes)
        ranges.insert(ranges.end(), bytes->begin(), bytes->end());
      else
        tooFine.push_back(pattern);
    }
    sure |= ByteSet(std::move(ranges));
    return tooFine;
  }

  ByteRange hullOf(const std::vector<Pattern> &patterns) const {
    ByteRange all;
    for (const Pattern &pattern : patterns)
      all = hull(all, located(pattern).hull());
    return all;
  }

  bool spansGaps = false;
  bool fillsGaps = false;

private:
  Pattern located(Pattern pattern) const {
    pattern.begin += base;
    return pattern;
  }

  Address base;
};

} // namespace

CodeFootprint locate(const Derived &derived, Address base, Detail detail) {
  Collector collect(base);
  CodeFootprint result;
  ByteSet updated =
      collect.covering(derived.updates.exact) | collect.covering(derived.updates.approximate);
  result.read = collect.covering(derived.reads.exact) | collect.covering(derived.reads.approximate);
  result.read |= updated;
  result.guessedWrites = collect.covering(derived.writes.approximate);
  result.unsure = collect.covering(collect.listing(derived.writes.exact, detail, result.sure));
  result.unsure |= result.guessedWrites | updated;

  result.certainReads = collect.hullOf(derived.reads.exact);
  result.certainWrites =
      hull(collect.hullOf(derived.writes.exact), collect.hullOf(derived.updates.exact));
  result.doubtful = collect.spansGaps || !derived.reads.approximate.empty() ||
                    !derived.writes.approximate.empty() || !derived.updates.approximate.empty();
  // A guess often lies in memory that is certain to exist, as when a kernel may read again.
  if (result.doubtful && !collect.spansGaps)
    result.doubtful =
        !((result.read | result.unsure) - collect.covering(derived.reads.exact) - result.sure)
             .empty();
  result.fillsGaps = collect.fillsGaps;
  result.hasAtomics = !updated.empty() || derived.updates.unbounded;

  result.readsAnywhere = derived.reads.unbounded || derived.updates.unbounded;
  result.writesAnywhere = derived.writes.unbounded || derived.updates.unbounded;
  for (const Reach *reach : {&derived.reads, &derived.writes, &derived.updates})
    result.unbounded = result.unbounded ? result.unbounded : reach->unbounded;
  result.indirect = derived.indirect;
  return result;
}

CodeFootprint unite(std::vector<CodeFootprint> parts) {
  CodeFootprint all;
  for (ByteSet CodeFootprint::*member : CodeFootprint::sets) {
    std::vector<ByteSet> sets;
    sets.reserve(parts.size());
    for (CodeFootprint &part : parts)
      sets.push_back(std::move(part.*member));
    all.*member = unite(std::move(sets));
  }
  for (const CodeFootprint &part : parts) {
    all.certainReads = hull(all.certainReads, part.certainReads);
    all.certainWrites = hull(all.certainWrites, part.certainWrites);
    all.doubtful |= part.doubtful;
    all.fillsGaps |= part.fillsGaps;
    all.hasAtomics |= part.hasAtomics;
    all.readsAnywhere |= part.readsAnywhere;
    all.writesAnywhere |= part.writesAnywhere;
    all.unbounded = all.unbounded ? all.unbounded : part.unbounded;
    all.indirect = all.indirect ? all.indirect : part.indirect;
  }
  return all;
}

} // namespace memcuda
