// `use_device`.
#include "runtime/launch/Machine.h"
#include "runtime/residency/Directives.h"
#include "runtime/residency/Errors.h"
#include "runtime/residency/Residence.h"
#include "runtime/residency/ThisThread.h"
#include "runtime/support/Process.h"

#include <utility>

namespace memcuda::residency {
namespace {

using abi::RangeList;
using abi::Role;

Accesses accessesOf(const RangeList &use) {
  return {use.bytesWith(Role::ReadOnly), use.bytesWith(Role::Written)};
}

/// The statement has one pointer for all the sections that it is the base of.
void shareDistances(RangeList &use) {
  for (RangeList::Named &range : use.ranges) {
    for (const RangeList::Named &other : use.ranges) {
      if (other.base != range.base || other.bytes.empty())
        continue;
      if (!range.bytes.empty() && range.distance != other.distance)
        throw std::runtime_error("sections '" + std::string(range.text) + "' and '" + other.text +
                                 "' are too far apart to share a device address");
      range.distance = other.distance;
    }
  }
}

void begin(RangeList &use) {
  refuseForkedChild();
  std::shared_ptr<Station> station = Machine::get().currentGpu();
  if (!station)
    throw std::runtime_error("there is no GPU, so no data has a device address");
  Locked residence;
  for (const RangeList::Named &range : use.ranges)
    requireAll(range, residence->kept(range.bytes), "kept; put it in a 'data' or 'map' directive");

  Accesses accesses = accessesOf(use);
  ByteSet bytes = accesses.reads | accesses.writes;
  Store &store = residence->storeOf(station);
  store.gpu.visit([&] {
    Residents homes = {residence->expose(store, bytes, bytes, recordOfDirective(use.site))};
    for (RangeList::Named &range : use.ranges)
      if (!range.bytes.empty())
        range.distance = homes.homeOf(range.bytes)->distance;
    shareDistances(use);
    if (thisThread.captures == 0)
      store.work.orderAllStreamsBefore(accesses);
  });
  use.gpu = store.memory;
  residence->ledger.changeClaims(accesses.writes, [](Claim &claim) { ++claim.openUses; });
}

} // namespace

void Residence::noteDeviceUses() {
  for (const RangeList *use = thisThread.use; use; use = use->outer) {
    auto store = std::ranges::find(stores, use->gpu, &Store::memory);
    if (store == stores.end() || ended)
      continue;
    for (const RangeList::Named &range : use->ranges) {
      if (range.role != Role::Written)
        continue;
      ByteSet written = (*store)->exposed(range.bytes);
      const Writer &writer = writerOf(recordOfDirective(use->site), range.text);
      if (thisThread.captures > 0)
        recordGraphWrite(**store, written, writer);
      else
        ledger.recordWrite(written, use->gpu, Changed::WhereHostDiffers, writer);
    }
    uint64_t receipt = 0;
    if (thisThread.captures == 0)
      (*store)->work.add(nullptr, Outstanding::anyStream, accessesOf(*use), receipt);
  }
}

} // namespace memcuda::residency

namespace memcuda::abi {
inline namespace v1 {

using namespace residency;

DeviceUse::DeviceUse(Ranges &ranges) : list(ranges.list) {
  list->outer = thisThread.use;
  list->exceptions = std::uncaught_exceptions();
  reportingErrors(list->site,
                  [&] { perform(check::Directive::BeginUse, *list, [&] { begin(*list); }); });
  thisThread.use = std::exchange(ranges.list, nullptr);
}

DeviceUse::~DeviceUse() noexcept(false) {
  std::unique_ptr<RangeList> ended(list);
  reportingErrorsAtEnd(list->site, list->exceptions, [&] {
    perform(check::Directive::EndUse, *list, [&] {
      // Taking the lock records what this thread's open uses may have done so far.
      Locked residence;
      unlink<const RangeList>(thisThread.use, list);
      residence->ledger.changeClaims(list->bytesWith(Role::Written),
                                     [](Claim &claim) { claim.openUses -= claim.openUses > 0; });
    });
  });
}

Size DeviceUse::distance(unsigned section) const { return list->ranges.at(section).distance; }

} // namespace v1
} // namespace memcuda::abi
