#include "runtime/spread/PartsRun.h"

#include "runtime/cluster/RankStore.h"
#include "runtime/launch/Machine.h"
#include "runtime/memory/RangeLock.h"
#include "runtime/residency/Residency.h"
#include "runtime/residency/ThisThread.h"
#include "runtime/spread/Gpus.h"
#include "runtime/spread/Variables.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Process.h"

namespace memcuda::spread {
namespace {

using namespace residency;

class Runner : PartsRun {
public:
  explicit Runner(const PartsRun &run)
      : PartsRun(run), stations(parts.size()), seconds(parts.size()),
        passing{.site = launch.clauses.site, .stackAllowed = allMemory} {}

  /// Starts the GPUs, and asks each whether it has the code.
  bool findStations() {
    for (size_t index = 0; index < parts.size(); ++index) {
      const auto &[rank, gpu] = parts[index].target;
      if (rank != 0)
        continue;
      std::shared_ptr<Station> &station = stations[index];
      station = gpu ? startGpu(static_cast<int>(*gpu)) : home;
      bool isAble = !gpu;
      if (station)
        onGpu(*station, [&] { isAble = canRun(*station, parts[index].call); });
      if (!isAble)
        return false;
    }
    return true;
  }

  std::vector<double> run() {
    waitForEarlierWork();
    prepareOwnMemory();
    std::exception_ptr failure = failureOf([&] {
      sendAway();
      for (size_t index = 0; index < parts.size(); ++index)
        if (isOnOtherGpu(index))
          copyVariables(*launch.call.kernel, *stations[index]);
      stays ? runInTurn() : runOnThreads();
    });
    // Whatever has failed, nothing may go on using the host's memory.
    std::exception_ptr later = failureOf([&] { collect(); });
    if (failure || later)
      std::rethrow_exception(failure ? failure : later);
    for (size_t index : refused) {
      UsingStay none(nullptr);
      runHere(parts[index].clauses, parts[index].call, counters, {});
    }
    mergeOwnMemory();
    return std::move(seconds);
  }

private:
  bool isOnOtherGpu(size_t index) const { return stations[index] && stations[index] != home; }

  /// In a steady loop on data that stays, the host never waits.
  void waitForEarlierWork() const {
    const tasks::Description &what = launch.what;
    if (home &&
        (!stays || !what.flags.empty() || !launch.call.kernel->table->usedVariables.empty() ||
         onGpusAmong(what.effects.needed) != what.effects.needed ||
         !passingAmong(launch.clauses, what.touched).empty()))
      home->gpu->waitForStream(launch.clauses.stream);
  }

  /// The ledger only follows bytes that something holds.
  void claim(Residence &residence, const ByteSet &bytes) {
    abi::StayState *stay = stays ? thisThread.stay : nullptr;
    ByteSet foreign = residence.adoptedByOthers(bytes, stay);
    residence.disown(foreign & residence.adoptedByOthers(foreign, &passing));
    if (stay && !hints.endsStay)
      residence.adopt(*stay, adoptable(*stay, bytes - residence.held(bytes)));
    residence.adopt(passing, bytes - residence.held(bytes));
  }

  void sendAway() {
    std::vector<size_t> away;
    std::vector<ByteSet> contested;
    for (size_t index = 0; index < parts.size(); ++index) {
      if (parts[index].target.rank == 0)
        continue;
      away.push_back(index);
      contested.push_back(parts[index].what->effects.unsure);
    }
    if (away.empty())
      return;
    // Each rank's first part goes before any rank's second.
    std::map<int, size_t> counts;
    std::vector<size_t> turns(parts.size());
    for (size_t index : away)
      turns[index] = counts[parts[index].target.rank]++;
    std::ranges::sort(away, {}, [&](size_t index) { return std::pair(turns[index], index); });

    watchThisThreadExit();
    exclusive.emplace(unite(std::move(contested)));
    cluster::Ranks *ranks = cluster::Ranks::get();
    for (size_t index : away)
      if (!ranks || !send(*ranks, parts[index]))
        refused.push_back(index);
    // What the ranks only read is the local parts' to use as they like.
    Locked residence;
    ByteSet read = residence->ledger.copies().select(passing.adopted, std::not_fn(&Copies::isAway));
    residence->disown(read - residence->adoptedByOthers(read, &passing));
    passing.adopted -= read;
  }

  bool send(cluster::Ranks &ranks, const Part &part) {
    const tasks::Description &what = *part.what;
    cluster::Order order = {
        part.target.rank,
        what,
        part.call,
        launch.site,
        cost::estimate({launch.site, part.call, what.bytes}, home ? home->gpu.get() : nullptr),
        cluster::Assignment{part.target.gpu}};
    for (trace::Span span(trace::Activity::Waiting); !ranks.hasRoom(order.rank);)
      std::this_thread::sleep_for(std::chrono::microseconds(20));
    Locked residence;
    cluster::RankStore &store = cluster::RankStore::of(*residence);
    store.poll();
    if (!store.house(order.rank, what))
      return false;
    claim(*residence, what.touched);
    // Another thread may be bringing an older value home.
    if (store.isReceiving(what.written))
      store.download(what.written);
    trace::noteRoute(trace::Route::Ranks);
    if (std::shared_future<void> sent = store.launch(order, home.get()).sent; sent.valid())
      sending.push_back(std::move(sent));
    store.startDownload(what.written & passing.adopted);
    return true;
  }

  void runPart(size_t index, Counters &counted, Hints given) {
    Part &part = parts[index];
    double start = secondsNow();
    if (isOnOtherGpu(index)) {
      trace::noteRoute(trace::Route::Gpus);
      onGpu(*stations[index], [&] {
        abi::Clauses clauses = part.clauses;
        clauses.stream = stations[index]->gpu->spareStream();
        // The CPU is taken by the part at home.
        if (!settings().cpuShare)
          clauses.placement = abi::Placement::Gpu;
        runHere(clauses, part.call, counted, given);
      });
    } else {
      runHere(part.clauses, part.call, counted, given);
    }
    seconds[index] = secondsNow() - start;
  }

  /// All the halos start on their way before any kernel, which they would otherwise queue behind.
  void exchangeHalos() {
    Locked residence;
    for (size_t index = 0; index < parts.size() && home && !residence->hasEnded(); ++index) {
      if (!stations[index])
        continue;
      const tasks::Description &what = *parts[index].what;
      onGpu(*stations[index], [&] {
        Store &store = residence->storeOf(stations[index]);
        store.hasPartners = true;
        ByteSet lacking = residence->ledger.copies().select(
            what.effects.needed - store.present(what.effects.needed), &Copies::isAway);
        if (!lacking.empty() && store.house(what.windows))
          residence->takeFromPeers(store, lacking, launch.site);
      });
    }
  }

  /// With all its data staying, if only until the end of this launch, a part returns at once.
  void runInTurn() {
    UsingStay stay(thisThread.stay ? thisThread.stay : &passing);
    exchangeHalos();
    // Home is last, since its cores may have to do the work.
    for (bool isHome : {false, true})
      for (size_t index = 0; index < parts.size(); ++index)
        if (parts[index].target.rank == 0 && parts[index].target.isHome() == isHome)
          runPart(index, counters, {});

    // The program's stream stands for the whole launch.
    for (size_t index = 0; index < parts.size(); ++index) {
      if (!isOnOtherGpu(index))
        continue;
      Gpu &gpu = *stations[index]->gpu;
      std::unique_ptr<Marker> end;
      gpu.visit([&] { end = gpu.queueOf(gpu.spareStream())->mark(); });
      home->gpu->queueOf(launch.clauses.stream)->waitFor(*end);
    }
  }

  void runOnThreads() {
    std::vector<Counters> counted(parts.size());
    std::vector<std::exception_ptr> failures(parts.size());
    auto attempt = [&, origin = trace::currentOrigin()](size_t index) {
      trace::OnBehalf working(origin);
      UsingStay none(nullptr);
      failures[index] = failureOf([&] { runPart(index, counted[index], {}); });
    };
    std::vector<std::thread> threads;
    std::vector<size_t> own;
    threads.reserve(parts.size());
    for (size_t index = 0; index < parts.size(); ++index) {
      auto start = [&] {
        trace::noteRoute(trace::Route::Gpus);
        threads.push_back(startThread([&, index] {
          trace::nameThread(trace::ThreadKind::Feeder, stations[index]->ordinal);
          attempt(index);
        }));
      };
      if (parts[index].target.rank == 0 && (!isOnOtherGpu(index) || failureOf(start)))
        own.push_back(index);
    }
    std::ranges::for_each(own, attempt);
    std::ranges::for_each(threads, &std::thread::join);
    for (const Counters &some : counted)
      counters += some;
    for (const std::exception_ptr &failure : failures)
      if (failure)
        std::rethrow_exception(failure);
  }

  void collect() {
    for (trace::Span span(trace::Activity::Waiting); !sending.empty(); sending.pop_back())
      sending.back().wait();
    std::exception_ptr failure = failureOf([&] { giveBack(passing, allMemory); });
    exclusive.reset();
    // The parts' own memory is about to be freed.
    for (const Part &part : parts)
      for (abi::Extent own : thisThread.stay ? part.ownMemory : std::vector<abi::Extent>())
        if (std::exception_ptr error = failureOf([&] { giveBack(*thisThread.stay, rangeOf(own)); }))
          failure = error;
    if (failure)
      std::rethrow_exception(failure);
  }

  static ByteRange rangeOf(abi::Extent extent) {
    return {addressOf(extent.begin), addressOf(extent.begin) + static_cast<Address>(extent.bytes)};
  }

  void prepareOwnMemory() {
    for (const Flag &flag : launch.what.flags)
      bringHome(flag.bytes);
    for (Part &part : parts) {
      std::ranges::for_each(part.flags, &FlagCopy::fill);
      // An earlier launch's loose footprint may have taken what the heap held here to a GPU.
      for (abi::Extent own : part.ownMemory)
        hostWrote(rangeOf(own));
    }
  }

  void mergeOwnMemory() {
    const Reductions &reductions = launch.what.reductions;
    ByteSet bytes;
    if (std::ranges::any_of(parts, [](const Part &part) { return part.sums.has_value(); }))
      bytes = reductions.values();
    for (const Flag &flag : launch.what.flags)
      bytes |= flag.bytes;
    if (bytes.empty())
      return;
    RangeLock merging(bytes);
    HostWork work(bytes, bytes);
    for (const Part &part : parts) {
      if (part.sums)
        reductions.foldIn(*part.sums);
      std::ranges::for_each(part.flags, &FlagCopy::merge);
    }
    work.finish();
  }

  /// Null for a part on another rank.
  std::vector<std::shared_ptr<Station>> stations;
  std::vector<double> seconds;
  /// It holds what nothing else does, until the launch ends.
  abi::StayState passing;
  std::optional<RangeLock> exclusive;
  std::vector<std::shared_future<void>> sending;
  /// Parts that their ranks have no room for.
  std::vector<size_t> refused;
};

} // namespace

std::optional<std::vector<double>> runParts(const PartsRun &run) {
  Runner runner(run);
  return runner.findStations() ? std::optional(runner.run()) : std::nullopt;
}

} // namespace memcuda::spread
