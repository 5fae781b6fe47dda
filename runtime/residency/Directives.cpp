// `data`, `map`, `unmap` and `update`.
#include "runtime/residency/Directives.h"

#include "runtime/launch/Machine.h"
#include "runtime/residency/Errors.h"
#include "runtime/residency/Residence.h"
#include "runtime/residency/Residency.h"
#include "runtime/residency/ThisThread.h"
#include "runtime/support/Sections.h"
#include "runtime/support/Settings.h"
#include "runtime/tasks/Tasks.h"
#include "runtime/trace/Trace.h"

#include <utility>

namespace memcuda::residency {
namespace {

using abi::RangeList;
using abi::Role;
using Count = uint32_t Claim::*;

/// `keeping` and `scratch` count the directive's two kinds of section.
void claim(const RangeList &list, Count keeping, Count scratch) {
  watchThisThreadExit();
  thisThread.regionsOnKeptData = 0;
  Locked residence;
  Ledger &ledger = residence->ledger;
  ByteSet kept = list.bytesWith(Role::Keep);
  ByteSet scratched = list.bytesWith(Role::Scratch) - kept;
  ByteSet unspecified = scratched - residence->held(scratched);
  for (const RangeList::Named &range : list.ranges) {
    ledger.changeClaims(range.bytes, [&](Claim &claim) {
      ++(claim.*(range.role == Role::Keep ? keeping : scratch));
      claim.section = claim.section ? claim.section : range.text;
      claim.sectionEnd = std::max(claim.sectionEnd, range.bytes.end);
    });
  }
  ledger.changeCopies(unspecified, [](Copies &copies) { copies.holders = Copies::everywhere; });
  // An enclosing region's unwritten scratch now has the host's contents.
  residence->hostWrote(ledger.copies().select(
      kept, [](const Copies &copies) { return copies.holders == Copies::everywhere; }));
}

/// The claims end even if the copy fails.
void copyBackAndRelease(Locked &residence, const ByteSet &copied,
                        const std::function<void()> &release) {
  try {
    residence.awaitLaunches({copied, {}});
    residence->suspectUnseenWork(copied, /*onlyGraphs=*/false);
    residence->bringHome(copied);
  } catch (const std::runtime_error &error) {
    std::string text = error.what() + residence->describeLosses();
    release();
    throw std::runtime_error(text);
  }
  release();
}

void release(Residence &residence, ByteRange range, const std::function<void(Claim &)> &change) {
  // The memory must not be used again while a library is still working on it.
  residence.suspectUnseenWork(residence.ledger.claims().select(range,
                                                               [&](Claim claim) {
                                                                 change(claim);
                                                                 return !claim.isKept();
                                                               }),
                              /*onlyGraphs=*/false);
  residence.ledger.changeClaims(range, change);
}

void leave(const RangeList &region) {
  Locked residence;
  ByteSet copied = copiedBackByRegion(region);
  if (region.afterwards == abi::Afterwards::Unread) {
    ByteSet mapped = residence->ledger.claims().select(copied, &Claim::keepingMaps);
    residence->ledger.changeClaims(mapped, [](Claim &claim) { claim.isOwed = true; });
    copied -= mapped;
  }
  copyBackAndRelease(residence, copied, [&] {
    for (const RangeList::Named &range : region.ranges)
      release(*residence, range.bytes, [&](Claim &claim) {
        --(range.role == Role::Keep ? claim.keepingRegions : claim.scratchRegions);
      });
  });
}

void unmap(const RangeList &list) {
  Locked residence;
  const RangeMap<Claim> &claims = residence->ledger.claims();
  for (const RangeList::Named &range : list.ranges)
    requireAll(range, claims.select(range.bytes, &Claim::isMapped), "mapped");
  // Where both kinds of map overlap, the scratch goes first, and the contents last longest.
  ByteSet copied = claims.select(list.bytesWith(Role::CopyBack),
                                 [](const Claim &claim) { return claim.scratchMaps == 0; });
  copied |= claims.select(list.bytesWith(Role::Discard), &Claim::isOwed);
  copyBackAndRelease(residence, copied, [&] {
    for (const RangeList::Named &range : list.ranges)
      release(*residence, range.bytes, [](Claim &claim) {
        if (claim.isMapped())
          --(claim.scratchMaps > 0 ? claim.scratchMaps : claim.keepingMaps);
      });
  });
}

void update(const RangeList &list) {
  if (!Residence::isActive())
    return;
  Locked residence;
  // What the host wrote must not be overwritten by what the same directive fetches.
  residence->hostWrote(residence->kept(list.bytesWith(Role::Device)));
  ByteSet wanted = list.bytesWith(Role::Host);
  residence.awaitLaunches({residence->kept(wanted), {}});
  residence->bringHome(residence->kept(wanted));
}

/// An optional array is null, and one that has not been ported is device memory. Neither is kept.
bool isOnHost(const volatile void *pointer) {
  return pointer && !isDeviceOrManaged(addressOf(pointer));
}

bool updates(Role role) { return role == Role::Host || role == Role::Device; }

bool unmaps(Role role) { return role == Role::CopyBack || role == Role::Discard; }

/// From `pointer` to the end of the kept sections that it lies in.
ByteRange restOfKeptRange(Address pointer, Role role) {
  Locked residence;
  const RangeMap<Claim> &claims = residence->ledger.claims();
  Address limit = claims.runAround(pointer, unmaps(role) ? &Claim::isMapped : &Claim::isKept).end;
  ByteRange rest = {pointer, pointer + 1};
  for (Address end = 0; end != rest.end && limit > pointer;) {
    end = rest.end;
    claims.forEach(ByteRange{end - 1, end}, [&](ByteRange, const Claim &claim) {
      rest.end = std::clamp(claim.sectionEnd, end, limit);
    });
  }
  return rest;
}

} // namespace

void perform(check::Directive which, const RangeList &list, const std::function<void()> &work) {
  if (!settings().error.empty())
    throw std::runtime_error(settings().error);
  trace::Statement statement(list.site);
  if (which == check::Directive::BeginUse)
    tasks::beforeGpuWork();
  tasks::beforeDirective(list);
  if (settings().check)
    check::directive(which, list, work);
  else
    work();
}

void requireAll(const RangeList::Named &range, const ByteSet &found, const char *state) {
  ByteRange missing = (range.bytes - found).hull();
  if (missing.empty())
    return;
  std::string section = "section '" + std::string(range.text) + "'";
  if (found.empty())
    throw std::runtime_error(section + " is not " + state);
  throw std::runtime_error("bytes " + std::to_string(missing.begin - range.bytes.begin) + " to " +
                           std::to_string(missing.end - 1 - range.bytes.begin) + " of " + section +
                           " are not " + state);
}

ByteSet copiedBackByRegion(const RangeList &region) {
  ByteSet bytes = region.bytesWith(Role::Keep);
  if (region.afterwards == abi::Afterwards::Unread)
    for (const RangeList *outer = region.outer; outer && !bytes.empty(); outer = outer->outer)
      bytes -= outer->bytesWith(Role::Keep);
  return bytes;
}

} // namespace memcuda::residency

namespace memcuda::abi {
inline namespace v1 {

using namespace residency;

ByteSet RangeList::bytesWith(Role role) const {
  std::vector<ByteRange> found;
  for (const Named &range : ranges)
    if (range.role == role)
      found.push_back(range.bytes);
  return ByteSet(std::move(found));
}

Ranges::Ranges(const Site &site) : list(nullptr) {
  if (thisThread.isInPerBlockCode)
    reportingErrors(site, refusePerBlockCode);
  list = new RangeList{site};
}

Ranges::~Ranges() { delete list; }

Ranges &Ranges::section(Role role, const char *text, Section section) {
  reportingErrors(list->site, [&] {
    ByteRange bytes = bytesOf(section, text);
    bool isHosts = isOnHost(section.pointer);
    list->ranges.push_back({.role = role,
                            .text = text,
                            .base = addressOf(section.pointer),
                            .bytes = isHosts ? bytes : ByteRange{},
                            .isOpenEnded = updates(role) && section.pointer && !isHosts,
                            .elsewhere = section.pointer && !isHosts ? bytes : ByteRange{}});
  });
  return *this;
}

Ranges &Ranges::keptFrom(Role role, const char *text, const volatile void *pointer) {
  bool keeps = role == Role::Keep || role == Role::Scratch;
  ByteRange bytes =
      !keeps && isOnHost(pointer) ? restOfKeptRange(addressOf(pointer), role) : ByteRange{};
  list->ranges.push_back({.role = role,
                          .text = text,
                          .base = addressOf(pointer),
                          .bytes = bytes,
                          .isOpenEnded = updates(role) && pointer && keptAmong(bytes).empty()});
  return *this;
}

Ranges &Ranges::allocation(Role role, const char *text, Section rest) {
  section(role, text, rest);
  if (!unmaps(role) && role != Role::Written && role != Role::ReadOnly)
    return *this;
  ByteRange &bytes = list->ranges.back().bytes;
  auto isHeld = unmaps(role) ? &Claim::isMapped : &Claim::isKept;
  bool isWhole = Locked()->ledger.claims().select(bytes, isHeld) == bytes;
  if (!isWhole)
    bytes = intersect(bytes, restOfKeptRange(bytes.begin, role));
  return *this;
}

Region::Region(Ranges &ranges, Afterwards afterwards) : list(ranges.list) {
  list->afterwards = afterwards;
  list->outer = thisThread.region;
  list->exceptions = std::uncaught_exceptions();
  reportingErrors(list->site, [&] {
    perform(check::Directive::EnterRegion, *list,
            [&] { claim(*list, &Claim::keepingRegions, &Claim::scratchRegions); });
  });
  thisThread.region = std::exchange(ranges.list, nullptr);
}

Region::~Region() noexcept(false) {
  std::unique_ptr<RangeList> ended(list);
  unlink<const RangeList>(thisThread.region, list);
  thisThread.endsRegion = false;
  reportingErrorsAtEnd(list->site, list->exceptions, [&] {
    perform(check::Directive::LeaveRegion, *list, [&] { leave(*list); });
  });
}

void map(Ranges &ranges) {
  const RangeList &list = *ranges.list;
  reportingErrors(list.site, [&] {
    perform(check::Directive::Map, list,
            [&] { claim(list, &Claim::keepingMaps, &Claim::scratchMaps); });
  });
}

void unmap(Ranges &ranges) {
  const RangeList &list = *ranges.list;
  reportingErrors(list.site,
                  [&] { perform(check::Directive::Unmap, list, [&] { residency::unmap(list); }); });
}

void update(Ranges &ranges) {
  const RangeList &list = *ranges.list;
  reportingErrors(list.site, [&] {
    perform(check::Directive::Update, list, [&] { residency::update(list); });
  });
}

} // namespace v1
} // namespace memcuda::abi
