#include "runtime/sharing/Lookout.h"

#include "runtime/devices/Stopwatch.h"
#include "runtime/sharing/CoreLoad.h"
#include "runtime/sharing/GpuLoad.h"
#include "runtime/sharing/Sharing.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Process.h"
#include "runtime/support/Settings.h"

#include <cmath>
#include <fstream>
#include <utility>

namespace memcuda::sharing {
namespace {

constexpr int64_t millisecond = 1'000'000;
/// The thread's beat, and how many of those lie between its other chores.
constexpr int64_t beat = 50 * millisecond;
constexpr unsigned beatsPerCoreReading = 2;
constexpr unsigned beatsPerGpuReading = 20;
constexpr unsigned idleBeatsBeforeSleep = 40;

double secondsOf(int64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e9; }

unsigned allowanceFor(double cores, unsigned threads) {
  // An idle core costs more than a thread too many.
  constexpr double leastFraction = 1.0 / 3;
  if (!Contention{.cpuSlowdown = threads / cores}.takesCores())
    return unlimited;
  return static_cast<unsigned>(std::max(std::ceil(cores - leastFraction), 1.0));
}

bool isAnnounced(int ordinal) { return ordinal >= 0 && ordinal < Workload::mostGpus; }

} // namespace

Lookout *Lookout::get() {
  static Lookout *const instance = settings().usesBoard ? new Lookout : nullptr;
  return isForkedChild() ? nullptr : instance;
}

Lookout::Lookout() : threads(settings().threads), allowance(unlimited) {
  self.affinity = processAffinity();
}

Board *Lookout::usableBoard(std::unique_lock<std::mutex> &) {
  if (board && !board->isIntact())
    board.reset();
  if (int64_t now = nanosecondsNow(); !board && now >= nextOpening) {
    const std::string &named = settings().boardFile;
    board = Board::open(named.empty() ? Board::defaultPath() : named);
    nextOpening = now + Notice::longestLife;
  }
  return board.get();
}

void Lookout::post() {
  std::unique_lock boardLock(boardMutex);
  Board *usable = usableBoard(boardLock);
  if (!usable)
    return;
  std::unique_lock lock(mutex);
  Notice notice = self;
  workload.describe(notice, nanosecondsNow());
  lock.unlock();
  usable->post(notice);
}

void Lookout::look() {
  std::unique_lock boardLock(boardMutex);
  Board *usable = usableBoard(boardLock);
  std::vector<Notice> others = usable ? usable->read() : std::vector<Notice>();
  std::unique_lock lock(mutex);
  Notice own = self;
  double unlisted = unlistedCores;
  lock.unlock();

  View seen = {nanosecondsNow(), fairCores(own.affinity, threads, others, unlisted)};
  for (int ordinal = 0; ordinal < Workload::mostGpus; ++ordinal)
    if (own.gpus[ordinal].uuid != GpuUuid{})
      seen.gpus[ordinal] = sharesOn(own.gpus[ordinal].uuid, others);
  for (const Notice &other : others)
    seen.listedCores += other.coresUsed * other.partOn(own.affinity);
  lock.lock();
  view = seen;
  allowance = allowanceFor(seen.cores, threads);
}

Contention Lookout::contention(int ordinal, bool mayLook) {
  int64_t now = nanosecondsNow();
  std::unique_lock lock(mutex);
  if (mayLook && now - view.time > millisecond) {
    lock.unlock();
    look();
    lock.lock();
  }
  if (now - view.time > Notice::longestLife) {
    allowance = unlimited;
    return {.cores = static_cast<double>(threads)};
  }
  Contention found = {.cores = view.cores, .cpuSlowdown = threads / view.cores};
  if (isAnnounced(ordinal)) {
    found.gpuSlowdown += view.gpus[ordinal].kernels + unlistedKernels[ordinal];
    found.linkSlowdown += view.gpus[ordinal].link;
  }
  return found;
}

void Lookout::begin(int ordinal, const Claim &claim, double seconds, bool isBrief) {
  // A program that needs less is over before the thread's first beat.
  constexpr double worthWatching = 20e-3;
  std::unique_lock lock(mutex);
  workload.begin(ordinal, claim);
  bool wantsWatch = ordinal >= 0 || secondsWorked + seconds > worthWatching;
  lock.unlock();
  if (!isBrief)
    post();
  contention(ordinal, !isBrief);
  if (wantsWatch)
    keepWatch();
}

void Lookout::end(int ordinal, const Claim &claim, int64_t nanoseconds, bool isBrief, bool goesOn) {
  std::unique_lock lock(mutex);
  workload.end(ordinal, claim, nanoseconds, isBrief, nanosecondsNow());
  secondsWorked += secondsOf(nanoseconds);
  lock.unlock();
  if (!isBrief && !goesOn)
    post();
}

void Lookout::noteKernel(int ordinal) {
  if (!isAnnounced(ordinal) || (busyGpus.load(std::memory_order_relaxed) >> ordinal & 1) != 0)
    return;
  busyGpus |= 1U << ordinal;
  keepWatch();
}

void Lookout::identifyGpu(int ordinal, const GpuUuid &uuid) {
  std::scoped_lock lock(mutex);
  if (isAnnounced(ordinal))
    self.gpus[ordinal].uuid = uuid;
}

void Lookout::keepWatch() {
  if (watching == Watch::Awake)
    return;
  Watch before = watching.exchange(Watch::Awake);
  if (before == Watch::Asleep)
    watching.notify_one();
  // Without the thread, only long work is announced, and only at first.
  if (before == Watch::Unstarted)
    failureOf([&] { startThread([this] { failureOf([&] { watch(); }); }).detach(); });
}

void Lookout::watch() {
  while (true) {
    watchWhileActive();
    std::unique_lock lock(mutex);
    unlistedCores = self.coresUsed = 0;
    // Work that begins from here on finds it asleep, and earlier work shows in the notice.
    watching = Watch::Asleep;
    Notice notice = self;
    int64_t now = nanosecondsNow();
    workload.describe(notice, now);
    lock.unlock();
    if (notice.validUntil > now || busyGpus != 0)
      watching = Watch::Awake;
    watching.wait(Watch::Asleep);
  }
}

void Lookout::watchWhileActive() {
  UnlistedLoad unlisted;
  double listedSeconds = 0;
  int64_t before = nanosecondsNow();
  double usedBefore = processCpuSeconds();
  double workedBefore = 0;
  for (unsigned beats = 1, idleBeats = 0; idleBeats < idleBeatsBeforeSleep; ++beats) {
    std::this_thread::sleep_for(std::chrono::nanoseconds(beat));
    int64_t now = nanosecondsNow();
    int64_t period = now - std::exchange(before, now);
    double usedSoFar = processCpuSeconds();
    double used = usedSoFar - std::exchange(usedBefore, usedSoFar);
    CoreSet affinity = processAffinity();

    std::unique_lock lock(mutex);
    workload.endPeriod(period, busyGpus.exchange(0));
    self.affinity = affinity;
    self.coresUsed = std::clamp<double>(used / secondsOf(period), 0, affinity.count());
    unlistedCores = unlisted.cores();
    listedSeconds += used + view.listedCores * secondsOf(period);
    Notice notice = self;
    workload.describe(notice, now);
    bool hasWorked = std::exchange(workedBefore, secondsWorked) != secondsWorked;
    idleBeats = hasWorked || notice.validUntil > now ? 0 : idleBeats + 1;
    bool isAtWork = idleBeats < beatsPerGpuReading / 4;
    if (!isAtWork)
      unlistedKernels = {};
    lock.unlock();

    post();
    look();
    if (beats % beatsPerCoreReading == 1) {
      std::ifstream statistics("/proc/stat");
      unlisted.add({secondsOf(now), busySeconds(statistics, affinity), listedSeconds});
    }
    if (beats % beatsPerGpuReading == 0 && isAtWork)
      askAboutGpus();
  }
}

void Lookout::askAboutGpus() {
  if (settings().gpu != GpuMode::Cuda)
    return;
  for (int ordinal = 0; ordinal < Workload::mostGpus; ++ordinal) {
    std::unique_lock lock(mutex);
    GpuUuid uuid = self.gpus[ordinal].uuid;
    lock.unlock();
    double share = uuid == GpuUuid{} ? 0 : othersKernelShare(uuid);
    lock.lock();
    // NVML counts the kernels of those on the board too.
    unlistedKernels[ordinal] = std::max(share - view.gpus[ordinal].kernels, 0.0);
  }
}

} // namespace memcuda::sharing
