// Residency unasked: the runtime's side of <memcuda/unasked.h>.
#include "runtime/residency/Errors.h"
#include "runtime/residency/Residence.h"
#include "runtime/residency/Residency.h"
#include "runtime/residency/ThisThread.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Process.h"
#include "runtime/support/Settings.h"
#include "runtime/tasks/Tasks.h"
#include "runtime/trace/Trace.h"

#include <cstring>
#include <ext/stdio_sync_filebuf.h>
#include <fstream>
#include <pthread.h>
#include <sstream>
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

enum class Use { Read, Write, Overwrite };

void prepare(Locked &residence, const StayState &stay, const ByteSet &wanted, Use use) {
  trace::Statement statement(stay.site);
  if (use != Use::Overwrite) {
    residence.awaitLaunches({ownedBy(*residence, stay, wanted), {}});
    residence->bringHome(ownedBy(*residence, stay, wanted));
  }
  if (use != Use::Read)
    residence->ledger.recordHostWrite(ownedBy(*residence, stay, wanted));
}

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
    bool widens = use != Use::Overwrite && ++stay.fetches > fewFetches;
    prepare(residence, stay, widens ? range.widenedBy(stay.fetches * fetchBytes) : range, use);
  }

  constexpr size_t nearbyStates = 16;
  auto isForeign = [&](const Claim &claim) { return claim.adopter != &stay; };
  std::array<ByteRange, 4> &ready = use == Use::Read ? stay.readable : stay.writable;
  std::shift_right(ready.begin(), ready.end(), 1);
  ready.front() = hull(hull(range, ledger.copies().runAround(range.begin, isReady, nearbyStates)),
                       ledger.claims().runAround(range.begin, isForeign, nearbyStates));
}

/// The open Stay, unless it is known to have nothing to do for such a use.
StayState *stayConcernedBy(ByteRange range, Use use) {
  StayState *stay = thisThread.stay;
  if (!stay || stay->adopted.empty())
    return nullptr;
  for (ByteRange ready : use == Use::Read ? stay->readable : stay->writable)
    if (ready.contains(range))
      return nullptr;
  return stay;
}

void announce(const volatile void *begin, abi::Size bytes, Use use) {
  ByteRange range = rangeOf(begin, bytes);
  if (StayState *stay = stayConcernedBy(range, use))
    reportingErrors(stay->site, [&] { fetch(*stay, range, use); });
}

void announce(abi::Rows rows, Use use) {
  // Keeping track of a row takes some microseconds, in which a shorter gap could move as well.
  constexpr abi::Size shortGapBytes = 64 * KiB;
  abi::Size allBytes = (rows.count - 1) * rows.stride + rows.bytes;
  // An index that the loop never reaches may lie before address zero.
  if (!allMemory.contains(addressOf(rows.begin)))
    return announce(nullptr, ~abi::Size(), use);
  if (rows.count == 1 || rows.stride - rows.bytes < shortGapBytes)
    return announce(rows.begin, allBytes, use);
  ByteRange all = rangeOf(rows.begin, allBytes);
  StayState *stay = stayConcernedBy(all, use);
  if (!stay)
    return;
  auto stride = static_cast<int64_t>(rows.stride);
  std::vector<ByteRange> wanted;
  for (ByteRange adopted : stay->adopted.overlapping(all)) {
    ByteRange part = intersect(adopted, all);
    for (Address at = part.begin - (part.begin - all.begin) % stride; at < part.end; at += stride)
      wanted.push_back({at, at + static_cast<int64_t>(rows.bytes)});
  }
  reportingErrors(stay->site, [&] {
    Locked residence;
    prepare(residence, *stay, ByteSet(std::move(wanted)), use);
  });
}

/// `typeid` would fault on a class that was compiled without type information.
const void *virtualTableOf(const std::streambuf &buffer) {
  const void *table = nullptr;
  std::memcpy(static_cast<void *>(&table), static_cast<const void *>(&buffer), sizeof table);
  return table;
}

bool hasLibraryBuffer(const std::ostream &stream) {
  static const std::array tables = {virtualTableOf(std::filebuf()),
                                    virtualTableOf(std::stringbuf()),
                                    virtualTableOf(__gnu_cxx::stdio_sync_filebuf<char>(stdout))};
  return !stream.rdbuf() || std::ranges::count(tables, virtualTableOf(*stream.rdbuf())) > 0;
}

/// A child has neither the GPU nor the ranks, and may read what the launches have written.
void giveBackBeforeFork() {
  if (isForkedChild() || !Residence::isActive() || thisThread.isInPerBlockCode)
    return;
  // The call itself has paused the Stay, and has spared what `fork` was not given.
  failureOf([] {
    Locked residence;
    residence->disown(residence->ledger.claims().select(allMemory, [](const Claim &claim) {
      return claim.adopter && claim.adopter->thread == &thisThread;
    }));
  });
}

} // namespace

void giveBack(StayState &stay, const ByteSet &bytes) {
  if (!stay.adopted.intersects(bytes))
    return;
  trace::Statement statement(stay.site);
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
  [[maybe_unused]] static const int watching = pthread_atfork(giveBackBeforeFork, nullptr, nullptr);
  state = new StayState{site, std::uncaught_exceptions()};
  state->thread = &thisThread;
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

Pause::Pause(const Extent *spared, Size count) : Pause(true, spared, count) {}

Pause::Pause(bool isNeeded, const Extent *spared, Size count)
    : paused(isNeeded ? thisThread.stay : nullptr) {
  if (!paused)
    return;
  paused->survivingBytes = 0;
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

void hostWillOverwrite(const volatile void *begin, Size bytes) {
  announce(begin, bytes, Use::Overwrite);
}

void hostWillReadRows(Rows rows) { announce(rows, Use::Read); }

void hostWillWriteRows(Rows rows) { announce(rows, Use::Write); }

bool outputNeedsPause(const void *stream) {
  if (!thisThread.stay)
    return false;
  // Output first flushes the streams that are tied to it.
  for (const auto *each = static_cast<const std::ostream *>(stream); each; each = each->tie())
    if (!hasLibraryBuffer(*each))
      return true;
  return false;
}

void hostWillDiscard(const volatile void *begin, Size bytes) {
  StayState *stay = thisThread.stay;
  ByteRange range = rangeOf(begin, bytes);
  tasks::beforeDiscard(range);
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
