#include "runtime/residency/Copying.h"

#include "runtime/check/Check.h"
#include "runtime/launch/Machine.h"
#include "runtime/memory/HostMemory.h"
#include "runtime/residency/DistributedCopy.h"
#include "runtime/residency/Errors.h"
#include "runtime/residency/Residence.h"
#include "runtime/residency/Residency.h"
#include "runtime/residency/ThisThread.h"
#include "runtime/support/Process.h"
#include "runtime/tasks/Tasks.h"
#include "runtime/trace/Trace.h"

#include <cstring>

namespace memcuda::residency {
namespace {

/// One copy or fill, of which some bytes are held.
class Router {
public:
  explicit Router(const Copying &copying)
      : copying(copying), to(copying.to), from(copying.from),
        site(recordOfDirective(copying.site ? *copying.site : abi::Site{"", 0, 0, "cudaMemcpy"})) {}

  void route() {
    trace::Statement statement(site, 0);
    if (thisThread.stay)
      thisThread.stay->forgetAnnouncements();
    std::shared_ptr<Station> station = findGpu();
    if (station && station->gpu->isCapturing(copying.stream))
      return capture(station);
    if (to.bytes == from.bytes)
      return copyOntoItself(station.get());
    if (station && runOnGpu(station))
      return;
    HostWork work(from.bytes, to.bytes);
    try {
      copying.doInPlace();
    } catch (...) {
      work.cancel();
      throw;
    }
    work.finish();
  }

  /// For a plain call of the program's. Returns false if it is left to the host.
  bool runUnasked(abi::StayState &stay) {
    std::shared_ptr<Station> station = findGpu();
    if (!station || to.bytes.intersects(from.bytes))
      return false;
    Locked residence;
    ByteSet both = to.bytes | from.bytes;
    ByteSet rest = both - residence->held(both);
    // On kept data it is host code, which the program may follow with `update device`.
    if (residence->hasEnded() || residence->captures > 0 || !residence->kept(both).empty() ||
        !residence->adoptedByOthers(both, &stay).empty() || adoptable(stay, rest) != rest)
      return false;
    Store &store = residence->storeOf(station);
    DistributedCopy distributed(copying, *residence, store);
    if (!distributed && !savesTransfers(*residence, store))
      return false;
    trace::Statement statement(site, 0);
    residence->adopt(stay, rest);
    stay.forgetAnnouncements();
    return distributed ? distributed.start(site)
                       : start(*residence, store, /*toGpu=*/true, /*fromGpu=*/!isFill());
  }

private:
  /// Never so once the accesses have been announced, which a caller may have done for its callee.
  bool savesTransfers(const Residence &residence, const Store &store) const {
    auto isMostOf = [](const ByteSet &part, const Operand &whole) {
      return 2 * part.bytes() >= whole.bytes.bytes();
    };
    ByteSet target = store.present(to.bytes);
    if (isFill())
      return isMostOf(target, to);
    ByteSet source = store.present(from.bytes);
    return isMostOf(residence.held(to.bytes), to) && isMostOf(source, from) &&
           (!target.empty() || !residence.ledger.copies().select(source, &Copies::isAway).empty());
  }

  bool isFill() const { return copying.fillHost != nullptr; }

  /// Plain host code starts no GPU, which would keep the program from forking, except for scratch.
  std::shared_ptr<Station> findGpu() const {
    if (isForkedChild())
      return nullptr;
    auto isScratch = [](const Copies &copies) { return copies.holders == Copies::everywhere; };
    bool mayStart = !copying.site || !Locked()->ledger.copies().select(to.bytes, isScratch).empty();
    std::shared_ptr<Station> station = mayStart ? nullptr : Machine::get().currentGpuIfUsed();
    return mayStart || station ? Machine::get().currentGpu() : nullptr;
  }

  /// A program that has replaced `d_a` by `a` is left with copies from `a` to `a`.
  void copyOntoItself(Station *station) const {
    if (!to.isHostSide && !from.isHostSide)
      return;
    // It may be the program's only barrier, and earlier work may use the host's copy.
    if (station)
      station->gpu->waitForStream(copying.stream);
    if (to.isHostSide)
      bringHome(to.bytes);
    else
      announceHostCopy();
  }

  /// The host's writes to adopted bytes are known already.
  void announceHostCopy() const {
    Locked residence;
    residence->hostWrote(residence->ledger.claims().select(
        to.bytes, [](const Claim &claim) { return claim.isKept() && !claim.adopter; }));
  }

  static bool isOurs(const Residence &residence, const Operand &operand) {
    return !operand.isDevice && residence.held(operand.bytes) == operand.bytes &&
           residence.adoptedByOthers(operand.bytes, thisThread.stay).empty();
  }

  /// Launches often touch all but the edges of an array, which a copy then touches whole.
  void adoptRest(Residence &residence, Store &store, const Operand &operand) const {
    abi::StayState *stay = thisThread.stay;
    ByteSet rest = operand.bytes - residence.held(operand.bytes);
    if (!stay || operand.isHostSide || rest.empty() || adoptable(*stay, rest) != rest)
      return;
    store.gpu.waitForStream(copying.stream);
    residence.adopt(*stay, rest);
  }

  bool readsOnGpu(const Residence &residence, const Store &store) const {
    if (isFill() || !isOurs(residence, from))
      return false;
    ByteSet here = store.present(from.bytes);
    if (!residence.ledger.copies().select(here, &Copies::isAway).empty())
      return true;
    bool endsOnGpu = to.isDevice || (!to.isHostSide && isOurs(residence, to));
    return endsOnGpu && !from.isHostSide && here == from.bytes;
  }

  bool runOnGpu(const std::shared_ptr<Station> &station) {
    Locked residence;
    // Host code would use the legacy stream, which may not be used during a capture.
    if (residence->hasEnded() || to.bytes.intersects(from.bytes) ||
        (copying.site && residence->captures > 0))
      return false;
    Store &store = residence->storeOf(station);
    // The program may well go on to set some elements of data that has not left the host.
    if (isFill() && copying.site && store.present(to.bytes).empty())
      return false;
    if (!isFill() && !residence->held(from.bytes).empty())
      adoptRest(*residence, store, from);
    bool fromGpu = readsOnGpu(*residence, store);
    if (!residence->held(to.bytes).empty() || (fromGpu && !copying.site))
      adoptRest(*residence, store, to);
    bool toGpu = !to.isHostSide && isOurs(*residence, to) && (isFill() || from.isDevice || fromGpu);
    // Held bytes that are written on the host must be there when the call returns.
    if (!toGpu &&
        !(fromGpu && (to.isDevice || (!copying.site && residence->held(to.bytes).empty()))))
      return false;
    if (DistributedCopy distributed(copying, *residence, store);
        toGpu && distributed && (isFill() || fromGpu))
      return distributed.start(site);
    return start(*residence, store, toGpu, fromGpu);
  }

  /// Puts the work into its stream. Returns false if the data does not fit.
  bool start(Residence &residence, Store &store, bool toGpu, bool fromGpu) {
    ByteSet windows = windowsOf(toGpu, fromGpu);
    std::optional<std::vector<Home>> homes = store.house(windows);
    if (!homes)
      return false;
    if (fromGpu)
      residence.bringTo(store, from.bytes, site);
    // Doing it on the host too is cheap for a few bytes, and keeps data that was only there valid.
    constexpr int64_t fewBytes = 4 * KiB;
    bool onBoth = isFill() && (to.bytes.bytes() <= fewBytes || store.present(to.bytes).empty());
    // Earlier work in the stream may still need what the host's copy holds.
    if (onBoth && !copying.site && (hasHostFunctions() || store.present(to.bytes) != to.bytes))
      store.gpu.waitForStream(copying.stream);

    Accesses accesses = {fromGpu ? from.bytes : ByteSet(), toGpu ? to.bytes : ByteSet()};
    std::unique_ptr<Queue> queue = store.gpu.queueOf(copying.stream);
    uint64_t stream = store.gpu.identify(copying.stream);
    store.work.orderBefore(*queue, stream, accesses);
    bool leavesGpu = !toGpu && !to.isDevice;
    trace::GpuSpan span(*queue, leavesGpu ? trace::Activity::Download : trace::Activity::DeviceCopy,
                        (toGpu ? to : from).bytes.bytes());
    enqueue(store, {*homes}, toGpu, fromGpu);
    span.end();
    uint64_t receipt = 0;
    store.work.add(queue.get(), stream, accesses, receipt);
    if (toGpu)
      recordWrite(residence, store, onBoth);
    else if (leavesGpu)
      credit(residence);
    return true;
  }

  ByteSet windowsOf(bool toGpu, bool fromGpu) const {
    return ByteSet(std::vector{toGpu ? to.bytes.hull() : ByteRange{},
                               fromGpu ? from.bytes.hull() : ByteRange{}});
  }

  void enqueue(Store &store, const Residents &homes, bool toGpu, bool fromGpu) const {
    copying.enqueue(store.gpu, toGpu ? homes.homeOf(to.bytes.hull())->distance : 0,
                    fromGpu ? homes.homeOf(from.bytes.hull())->distance : 0);
  }

  void recordWrite(Residence &residence, Store &store, bool onBoth) const {
    Ledger &ledger = residence.ledger;
    if (onBoth && ledger.claims().select(to.bytes, &Claim::graphWritesIn).empty()) {
      copying.fillHost();
      ledger.changeCopies(
          to.bytes, [&](Copies &copies) { copies = {only(hostMemory) | only(store.memory)}; });
    } else {
      ledger.recordWrite(to.bytes, store.memory, Changed::All, writerOf(site, "a copy's target"));
    }
  }

  void credit(const Residence &residence) const {
    SiteRecord *charged = &site;
    residence.ledger.copies().forEach(from.bytes, [&](ByteRange, const Copies &copies) {
      charged = copies.writer ? &copies.writer->site : charged;
    });
    charged->add({.bytesFromGpu = static_cast<uint64_t>(from.bytes.bytes())});
  }

  /// A graph reaches kept data on the GPU. Its other operands are CUDA's affair.
  void capture(const std::shared_ptr<Station> &station) {
    Locked residence;
    auto isKept = [&](const Operand &operand) {
      ByteSet kept = residence->kept(operand.bytes);
      if (kept != operand.bytes && !residence->held(operand.bytes).empty())
        throw std::runtime_error("a copy that is captured into a graph must be on memory that is "
                                 "all kept, or not kept at all");
      return !kept.empty();
    };
    bool isSelfCopy = to.bytes == from.bytes;
    bool toGpu = isKept(to) && !(isSelfCopy && to.isHostSide);
    bool fromGpu = isKept(from) && !(isSelfCopy && from.isHostSide);
    Store &store = residence->storeOf(station);
    ByteSet bytes = (toGpu ? to.bytes : ByteSet()) | (fromGpu ? from.bytes : ByteSet());
    ByteSet windows = windowsOf(toGpu, fromGpu);
    Residents homes;
    store.gpu.visit([&] { homes.homes = residence->expose(store, bytes, windows, site); });
    if (toGpu)
      residence->recordGraphWrite(store, to.bytes, writerOf(site, "a copy's target"));
    enqueue(store, homes, toGpu, fromGpu);
  }

  const Copying &copying;
  const Operand &to;
  const Operand &from;
  SiteRecord &site;
};

/// Calls `work` for pieces of `bytes` that are multiples of `unit`, on any threads.
void inParallel(size_t bytes, size_t unit, const std::function<void(size_t, size_t)> &work) {
  size_t piece = ceilDivide<size_t>(4 * MiB, unit) * unit;
  if (bytes <= piece || isForkedChild())
    return work(0, bytes);
  Machine::get().executor.forEach(ceilDivide(bytes, piece), [&](size_t index) {
    work(index * piece, std::min(piece, bytes - index * piece));
  });
}

ByteRange rangeAt(const void *begin, size_t bytes) {
  return {addressOf(begin), addressOf(begin) + static_cast<int64_t>(bytes)};
}

Copying copyOf(const abi::Site &site, void *to, const void *from, size_t bytes) {
  auto enqueue = [=](Gpu &gpu, int64_t toDistance, int64_t fromDistance) {
    Copy copy = {bytesAt(addressOf(to) + toDistance), bytesAt(addressOf(from) + fromDistance),
                 bytes};
    gpu.queueOf(legacyStream())->copy({&copy, 1});
  };
  return {
      .site = &site,
      .to = {rangeAt(to, bytes)},
      .from = {rangeAt(from, bytes)},
      .enqueue = enqueue,
      .doInPlace = [=] { copyOnHost(bytesAt(addressOf(to)), bytesAt(addressOf(from)), bytes); }};
}

Copying fillOf(const abi::Site &site, void *to, const void *pattern, size_t patternBytes,
               size_t count) {
  std::span target(static_cast<std::byte *>(to), patternBytes * count);
  // It may be an element of the target.
  const auto *first = static_cast<const std::byte *>(pattern);
  std::vector<std::byte> value(first, first + patternBytes);
  auto enqueue = [=](Gpu &gpu, int64_t distance, int64_t) {
    gpu.queueOf(legacyStream())->fill({bytesAt(addressOf(to) + distance), target.size()}, value);
  };
  auto fillHost = [=] { fillOnHost(target, value); };
  return {.site = &site,
          .to = {rangeAt(to, target.size())},
          .enqueue = enqueue,
          .doInPlace = fillHost,
          .fillHost = fillHost,
          .pattern = value};
}

/// This thread's open Stay, if it may have adopted some of these bytes.
abi::StayState *stayHolding(const void *begin, size_t bytes) {
  abi::StayState *stay = thisThread.stay;
  return stay && !stay->adopted.overlapping(rangeAt(begin, bytes)).empty() ? stay : nullptr;
}

bool runUnasked(abi::StayState &stay, const Copying &copying) {
  bool isDone = false;
  reportingErrors(stay.site, [&] { isDone = Router(copying).runUnasked(stay); });
  return isDone;
}

} // namespace

void perform(const Copying &copying) {
  const auto &[site, to, from] = std::tie(copying.site, copying.to, copying.from);
  tasks::beforeCopy(from.bytes, to.bytes);
  auto work = [&] {
    if (holdsAnyOf(copying.to.bytes | copying.from.bytes))
      Router(copying).route();
    else
      copying.doInPlace();
  };
  if (!settings().check)
    return work();
  check::transfer({site, from.bytes, to.bytes, from.isHostSide ? from.bytes : ByteSet(),
                   to.isHostSide ? to.bytes : ByteSet()},
                  work);
}

void copyOnHost(std::byte *to, const std::byte *from, size_t bytes) {
  if (static_cast<size_t>(std::abs(addressOf(to) - addressOf(from))) < bytes)
    std::memmove(to, from, bytes);
  else
    inParallel(bytes, 1, [&](size_t at, size_t size) { std::memcpy(to + at, from + at, size); });
}

void fillOnHost(std::span<std::byte> to, std::span<const std::byte> pattern) {
  inParallel(to.size(), pattern.size(),
             [&](size_t at, size_t size) { fillWithPattern(to.subspan(at, size), pattern); });
}

} // namespace memcuda::residency

namespace memcuda::abi {
inline namespace v1 {

using namespace residency;

bool isInPerBlockCode() { return thisThread.isInPerBlockCode; }

void copyKept(const Site &site, void *to, const void *from, Size bytes) {
  if (bytes == 0 || to == from)
    return;
  if (isInPerBlockCode())
    std::memmove(to, from, bytes);
  else
    reportingErrors(site, [&] { perform(copyOf(site, to, from, bytes)); });
}

void fillKept(const Site &site, void *to, const void *pattern, Size patternBytes, Size count) {
  if (patternBytes * count == 0)
    return;
  if (isInPerBlockCode())
    fillWithPattern({static_cast<std::byte *>(to), patternBytes * count},
                    {static_cast<const std::byte *>(pattern), patternBytes});
  else
    reportingErrors(site, [&] { perform(fillOf(site, to, pattern, patternBytes, count)); });
}

bool copiedOnGpu(void *to, const void *from, Size bytes) {
  StayState *stay = stayHolding(to, bytes);
  return stay && runUnasked(*stay, copyOf(stay->site, to, from, bytes));
}

bool filledOnGpu(void *to, const void *pattern, Size patternBytes, Size count) {
  StayState *stay = stayHolding(to, patternBytes * count);
  return stay && runUnasked(*stay, fillOf(stay->site, to, pattern, patternBytes, count));
}

} // namespace v1
} // namespace memcuda::abi
