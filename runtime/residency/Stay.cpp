// Residency unasked: the runtime's side of <memcuda/unasked.h>.
#include "runtime/residency/Errors.h"
#include "runtime/residency/Residence.h"
#include "runtime/residency/Residency.h"
#include "runtime/residency/ThisThread.h"
#include "runtime/support/Settings.h"

#include <pthread.h>
#include <utility>

namespace memcuda::residency {
namespace {

using abi::StayState;

std::atomic<bool> addressesEscaped = false;

ByteRange rangeOf(const volatile void *begin, abi::Size bytes) {
  auto first = std::min<abi::Size>(addressOf(begin), allMemory.end);
  return {static_cast<Address>(first),
          static_cast<Address>(first + std::min<abi::Size>(bytes, allMemory.end - first))};
}

ByteSet ownedBy(const Residence &residence, const StayState &stay, const ByteSet &bytes) {
  return residence.ledger.claims().select(
      bytes & stay.adopted, [&](const Claim &claim) { return claim.adopter == &stay; });
}

void giveBack(StayState &stay, const ByteSet &bytes) {
  if (!stay.adopted.intersects(bytes))
    return;
  Locked residence;
  std::string failure;
  try {
    residence.awaitLaunches({ownedBy(*residence, stay, bytes), {}});
    residence->bringHome(ownedBy(*residence, stay, bytes));
  } catch (const std::runtime_error &error) {
    failure = error.what() + residence->describeLosses();
  }
  ByteSet owned = ownedBy(*residence, stay, bytes);
  residence->ledger.recordHostWrite(owned);
  residence->disown(owned);
  stay.adopted -= bytes;
  if (!failure.empty())
    throw std::runtime_error(failure);
}

enum class Use { Read, Write };

void fetch(StayState &stay, ByteRange range, Use use) {
  auto isReady = [&](const Copies &copies) {
    return use == Use::Read ? !copies.isAway() : copies.holders == only(hostMemory);
  };
  Locked residence;
  const Ledger &ledger = residence->ledger;
  if (!ledger.copies().select(ownedBy(*residence, stay, range), std::not_fn(isReady)).empty()) {
    // Each fetch costs as much as this many bytes do. A host that goes on asking gets ever more.
    constexpr int64_t fetchBytes = 64 * KiB;
    constexpr unsigned fewFetches = 16;
    ByteRange wanted =
        ++stay.fetches > fewFetches ? range.widenedBy(stay.fetches * fetchBytes) : range;
    residence.awaitLaunches({ownedBy(*residence, stay, wanted), {}});
    ByteSet bytes = ownedBy(*residence, stay, wanted);
    residence->bringHome(bytes);
    if (use == Use::Write)
      residence->ledger.recordHostWrite(bytes);
  }

  constexpr size_t nearbyStates = 16;
  auto isForeign = [&](const Claim &claim) { return claim.adopter != &stay; };
  std::array<ByteRange, 4> &ready = use == Use::Read ? stay.readable : stay.writable;
  std::shift_right(ready.begin(), ready.end(), 1);
  ready.front() = hull(hull(range, ledger.copies().runAround(range.begin, isReady, nearbyStates)),
                       ledger.claims().runAround(range.begin, isForeign, nearbyStates));
}

void announce(const volatile void *begin, abi::Size bytes, Use use) {
  StayState *stay = thisThread.stay;
  if (!stay || stay->adopted.empty())
    return;
  ByteRange range = rangeOf(begin, bytes);
  for (ByteRange ready : use == Use::Read ? stay->readable : stay->writable)
    if (ready.contains(range))
      return;
  reportingErrors(stay->site, [&] { fetch(*stay, range, use); });
}

} // namespace

ByteRange stackOfThisThread() {
  thread_local ByteRange stack;
  pthread_attr_t attributes;
  if (stack.empty() && pthread_getattr_np(pthread_self(), &attributes) == 0) {
    void *lowest = nullptr;
    size_t bytes = 0;
    pthread_attr_getstack(&attributes, &lowest, &bytes);
    pthread_attr_destroy(&attributes);
    stack = rangeOf(lowest, bytes);
  }
  return stack;
}

ByteSet adoptable(const StayState &stay, const ByteSet &bytes) {
  return bytes - (stackOfThisThread() - stay.stackAllowed);
}

void noteEscapedAddress() { addressesEscaped = true; }

} // namespace memcuda::residency

namespace memcuda::abi {
inline namespace v1 {

using namespace residency;

Stay::Stay(const Site &site) : state(nullptr) {
  // Locals that are not on the thread's stack would be taken for heap memory, and outlived.
  if (settings().check || !stackOfThisThread().contains(addressOf(this)))
    return;
  state = new StayState{site, std::uncaught_exceptions()};
  if (!thisThread.stay)
    thisThread.stay = state;
  state->owner = thisThread.stay;
}

Stay::~Stay() noexcept(false) {
  std::unique_ptr<StayState> ended(state);
  if (!ended)
    return;
  StayState &owner = *ended->owner;
  owner.stackAllowed -= ended->named;
  if (&owner == state) {
    thisThread.stay = nullptr;
    thisThread.endsStay = false;
  }
  reportingErrorsAtEnd(ended->site, ended->exceptions,
                       [&] { giveBack(owner, &owner == state ? allMemory : ended->named); });
}

Stay &Stay::include(Extent object) {
  if (!state)
    return *this;
  ByteSet fresh = (ByteSet(rangeOf(object.begin, object.bytes)) & stackOfThisThread()) -
                  state->owner->stackAllowed;
  state->named |= fresh;
  state->owner->stackAllowed |= fresh;
  return *this;
}

void Stay::nextLaunchIsLast() {
  if (state && state == thisThread.stay)
    thisThread.endsStay = true;
}

void nextLaunchEndsRegion() { thisThread.endsRegion = thisThread.region != nullptr; }

Pause::Pause(const Extent *spared, Size count) : paused(thisThread.stay) {
  if (!paused)
    return;
  if (!paused->adopted.empty()) {
    std::vector<ByteRange> unreachable;
    for (const Extent &object : std::span(spared, addressesEscaped ? 0 : count))
      unreachable.push_back(rangeOf(object.begin, object.bytes));
    reportingErrors(paused->site,
                    [&] { giveBack(*paused, allMemory - ByteSet(std::move(unreachable))); });
  }
  thisThread.stay = nullptr;
}

Pause::~Pause() {
  if (paused)
    thisThread.stay = paused;
}

void hostWillRead(const volatile void *begin, Size bytes) { announce(begin, bytes, Use::Read); }

void hostWillWrite(const volatile void *begin, Size bytes) { announce(begin, bytes, Use::Write); }

void hostWillDiscard(const volatile void *begin, Size bytes) {
  StayState *stay = thisThread.stay;
  ByteRange range = rangeOf(begin, bytes);
  if (!stay || stay->adopted.overlapping(range).empty())
    return;
  Locked residence;
  ByteSet owned = ownedBy(*residence, *stay, range);
  residence->ledger.recordHostWrite(owned);
  residence->disown(owned);
  stay->adopted -= range;
}

} // namespace v1
} // namespace memcuda::abi
