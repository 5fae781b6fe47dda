#include "runtime/executor/Workers.h"

#include "runtime/sharing/Sharing.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Process.h"

#include <cmath>
#include <condition_variable>

namespace memcuda {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// One ring ends one wait, in whichever order they come.
class Alarm {
public:
  void ring() {
    std::scoped_lock lock(mutex);
    rung = true;
    changed.notify_one();
  }

  void wait() {
    std::unique_lock lock(mutex);
    changed.wait(lock, [&] { return rung; });
    rung = false;
  }

private:
  std::mutex mutex;
  std::condition_variable changed;
  bool rung = false;
};

bool coresAreShort() { return sharing::threadAllowance() != sharing::unlimited; }

/// Whether the pool's thread of that number should leave its core to other programs. A caller is at
/// work too, and the first thread always is.
bool isSurplus(unsigned number) { return number > 0 && number + 1 >= sharing::threadAllowance(); }

} // namespace

class Workers::Worker {
public:
  /// One of the pool's threads.
  Worker(Workers &pool, unsigned number) : number(number), pool(pool), ring(&Station::workerRing) {}

  /// The caller of `run`, who works on that job alone.
  Worker(Workers &pool, Job &own, const Station::Seat *seat)
      : pool(pool), ring(&Station::callerRing), own(&own) {
    if (seat)
      takeSlots(seat->number);
  }

  /// Tasks report their failures. If even the bookkeeping fails, other threads still use the job.
  void work() noexcept {
    while (true) {
      uint64_t seen = pool.announcements;
      if (!own && !hasSlots() && number < pool.stagers)
        takeSlots(number);
      bool mayStart = own || !isSurplus(number);
      // Every poll is a CUDA call, so starting work comes first.
      if ((mayStart && startTask()) || endTask())
        lastProgress = Clock::now();
      else if (mayStart && (runBriefTask() || fill()))
        continue;
      else if (!pause(seen, mayStart))
        return;
    }
  }

  void wake() { alarm.ring(); }
  bool fillOnce() { return fill(); }

  const unsigned number = 0;

private:
  struct Flight {
    Job *job;
    WorkId task;
    size_t slot;
  };

  /// Does some of a job's work.
  template <class Action> std::exception_ptr perform(const Job &job, Action action) {
    waiting.reset();
    trace::OnBehalf working(job.origin);
    return failureOf(action);
  }

  /// Returns false when there is no more to do.
  bool pause(uint64_t seen, bool mayStart) {
    if (!mayStart && inFlight.empty())
      return standDown();
    if (own && !waiting)
      waiting.emplace(trace::Activity::Waiting);
    if (inFlight.empty())
      return own ? waitForOwnJob(seen) : waitForWork(seen);
    pauseBetweenPolls(seen);
    return true;
  }

  bool hasSlots() const { return !freeSlots.empty() || !inFlight.empty(); }

  void takeSlots(unsigned group) {
    for (unsigned index = 0; index < Station::slotsPerStager; ++index)
      freeSlots.push_back(group * Station::slotsPerStager + index);
  }

  bool startTask() {
    if (freeSlots.empty() && !inFlight.empty())
      return false;
    Lock lock(pool.mutex);
    for (auto entry = pool.jobs.begin(); entry != pool.jobs.end(); ++entry) {
      Job &job = **entry;
      bool onGpu = job.hasGpuTask() && !freeSlots.empty();
      // A host task would leave the tasks in flight unattended.
      bool onHost = inFlight.empty() && pool.mayStartHostTask(job, lock);
      if ((own && own != &job) || (!onGpu && !onHost))
        continue;
      if (job.takesTurns)
        pool.jobs.splice(pool.jobs.end(), pool.jobs, entry);
      WorkId task = onGpu ? job.takeGpuTask() : job.takeHostTask();
      pool.recruit(lock);
      if (onGpu)
        startGpuTask(job, task);
      else
        pool.complete(job, task, perform(job, [&] { job.actions.runOnHost(task); }));
      return true;
    }
    return false;
  }

  bool runBriefTask() {
    Lock lock(pool.mutex);
    auto entry = std::ranges::find_if(pool.jobs, [&](const Job *job) {
      return job->hasBriefTask() && (!own || own == job) && job->hostTasksRunning() < pool.count;
    });
    if (entry == pool.jobs.end())
      return false;
    Job &job = **entry;
    WorkId task = job.takeHostTask(Job::Kind::Brief);
    pool.recruit(lock);
    pool.complete(job, task, perform(job, [&] { job.actions.runOnHost(task); }));
    return true;
  }

  bool fill() {
    Lock lock(pool.mutex);
    auto entry = std::ranges::find_if(pool.jobs, [&](const Job *job) {
      return job->wantsFiller() && (!own || own == job) &&
             (inFlight.empty() || job->filling.isBrief);
    });
    if (entry == pool.jobs.end())
      return false;
    Job &job = **entry;
    pool.jobs.splice(pool.jobs.end(), pool.jobs, entry);
    job.beginFilling();
    pool.recruit(lock);
    Job::Filling next;
    std::exception_ptr error = perform(job, [&] { next = job.actions.fill(own ? 0 : number + 1); });
    lock.lock();
    pool.announceProgress(job, job.endFilling(next, error), lock);
    return true;
  }

  void startGpuTask(Job &job, WorkId task) {
    if (job.actions.skips && job.actions.skips(task))
      return pool.complete(job, task, nullptr);
    Station &station = *job.station;
    Slot *slot = nullptr;
    std::exception_ptr error = perform(job, [&] {
      if (own)
        station.gpu->bindThread();
      else
        station.gpu->bindWorker();
      slot = &(station.*ring)[freeSlots.back()];
      job.actions.start(task, *slot);
    });
    if (!error) {
      inFlight.push_back({&job, task, freeSlots.back()});
      freeSlots.pop_back();
      return;
    }
    // Whatever did get into the queue must end before its memory goes.
    if (slot)
      failureOf([&] { slot->queue->finish(); });
    pool.complete(job, task, error);
  }

  bool endTask() {
    for (auto flight = inFlight.begin(); flight != inFlight.end(); ++flight) {
      Job &job = *flight->job;
      Slot &slot = (job.station->*ring)[flight->slot];
      bool idle = true;
      std::exception_ptr error = failureOf([&] {
        trace::OnBehalf polling(job.origin);
        idle = slot.queue->isIdle();
      });
      if (!idle)
        continue;
      if (!error)
        error = perform(job, [&] { job.actions.end(flight->task, slot); });
      pool.complete(job, flight->task, error);
      freeSlots.push_back(flight->slot);
      inFlight.erase(flight);
      return true;
    }
    return false;
  }

  /// Spins for `time`, or until something is announced. Returns whether something was.
  bool watch(uint64_t seen, Clock::duration time) const {
    for (Clock::time_point end = Clock::now() + time; Clock::now() < end; _mm_pause())
      if (pool.announcements != seen)
        return true;
    return false;
  }

  /// A transfer ends within microseconds. After a longer wait it is a kernel, and worth a sleep.
  void pauseBetweenPolls(uint64_t seen) const {
    Clock::duration waited = Clock::now() - lastProgress;
    if (coresAreShort())
      sharing::nap(waited);
    else if (waited < 2ms)
      watch(seen, 10us);
    else
      std::this_thread::sleep_for(std::min<Clock::duration>(waited / 32, 1ms));
  }

  /// Returns false when the pool is stopping.
  bool waitForWork(uint64_t seen) {
    unsigned isStager = hasSlots() ? 1 : 0;
    pool.watchers += isStager;
    bool announced = watch(seen, spinTime());
    pool.watchers -= isStager;
    if (announced)
      return true;
    Lock lock(pool.mutex);
    if (pool.stopping || pool.announcements != seen)
      return !pool.stopping;
    joinSleepers(lock);
    lock.unlock();
    alarm.wait();
    return true;
  }

  /// The same for a surplus thread. It may have been counted on for a task, so it passes that on.
  bool standDown() {
    Lock lock(pool.mutex);
    if (pool.stopping)
      return false;
    joinSleepers(lock);
    ++pool.announcements;
    pool.recruit(lock);
    alarm.wait();
    return true;
  }

  void joinSleepers(Lock &) {
    pool.sleepers.insert(
        std::ranges::upper_bound(pool.sleepers, number, std::greater(), &Worker::number), this);
  }

  /// Returns false when the job is over. A caller that goes to sleep leaves the rest to the pool.
  bool waitForOwnJob(uint64_t seen) {
    Lock lock(pool.mutex);
    if (own->isOver())
      return false;
    lock.unlock();
    if (watch(seen, spinTime()))
      return true;
    lock.lock();
    if (pool.announcements != seen)
      return true;
    own->whenOver = [this] { wake(); };
    pool.recruit(lock);
    alarm.wait();
    return false;
  }

  /// About how long it takes to go to sleep and be woken. A core is busy for a tenth of that.
  static Clock::duration spinTime() { return coresAreShort() ? 20us : 200us; }

  Workers &pool;
  Ring Station::*ring;
  Job *own = nullptr;
  Alarm alarm;
  std::vector<size_t> freeSlots;
  /// Oldest first.
  std::vector<Flight> inFlight;
  Clock::time_point lastProgress;
  /// One for all the pauses between two pieces of work.
  std::optional<trace::Span> waiting;
};

Workers::~Workers() {
  Lock lock(mutex);
  stopping = true;
  for (Worker *sleeper : sleepers)
    sleeper->wake();
  lock.unlock();
  for (std::thread &thread : threads)
    thread.join();
}

void Workers::expectStaging(int64_t bytes) {
  // The slots' time grows with their number, and the copying's shrinks. This balances the two.
  constexpr double bytesPerSlot = 3 * MiB;
  std::scoped_lock lock(mutex);
  stagedBytes += bytes;
  double worthwhile = std::sqrt(static_cast<double>(stagedBytes) / bytesPerSlot);
  stagers = std::clamp<double>(worthwhile, 1, Station::mostStagers);
}

void Workers::startThreads() {
  std::exception_ptr error = failureOf([&] {
    // One is always there, for callers that find no seat.
    while (threads.size() < std::max(count - 1, 1U))
      threads.push_back(startThread([this, number = threads.size()] {
        trace::nameThread(trace::ThreadKind::Worker, number + 1);
        Worker(*this, number).work();
      }));
  });
  // Fewer workers are only slower.
  if (threads.empty())
    std::rethrow_exception(error);
}

bool Workers::mayStartHostTask(const Job &job, Lock &) const {
  return job.hasHostTask() && job.hostTasksRunning() < count;
}

void Workers::complete(Job &job, WorkId task, std::exception_ptr error) {
  Lock lock(mutex);
  announceProgress(job, job.complete(task, std::move(error)), lock);
}

void Workers::extend(Job &job, const std::function<void()> &change) {
  Lock lock(mutex);
  change();
  announceProgress(job, /*madeReady=*/true, lock);
}

void Workers::announceProgress(Job &job, bool madeReady, Lock &lock) {
  if (madeReady || job.isOver())
    ++announcements;
  if (job.isOver() && job.whenOver)
    job.whenOver();
  if (madeReady)
    recruit(lock);
}

/// Waking a thread costs the waker too, so each wakes two, and those wake more as they take tasks.
void Workers::recruit(Lock &lock) {
  size_t ready = 0;
  for (const Job *job : jobs)
    ready += job->readyTasks();
  std::array<Worker *, 2> woken = {};
  size_t takers = watchers;
  for (Worker *&worker : woken) {
    if (sleepers.empty() || ready <= takers++ || isSurplus(sleepers.back()->number))
      break;
    worker = sleepers.back();
    sleepers.pop_back();
  }
  lock.unlock();
  for (Worker *worker : woken)
    if (worker)
      worker->wake();
}

void Workers::add(Job &job, bool recruits) {
  std::call_once(started, [this] { startThreads(); });
  Lock lock(mutex);
  jobs.push_back(&job);
  ++announcements;
  if (recruits)
    recruit(lock);
}

void Workers::run(Job &job, const Station::Seat *seat) {
  add(job, /*recruits=*/!seat);
  join(job, seat);
}

Job::Progress Workers::progressOf(const Job &job) {
  Lock lock(mutex);
  return job.progress();
}

bool Workers::fillOnce(Job &job) {
  if (!Worker(*this, job, nullptr).fillOnce())
    return false;
  // The caller may not come back, and the worker whose place it took may have gone to sleep.
  Lock lock(mutex);
  announceProgress(job, job.wantsFiller(), lock);
  return true;
}

void Workers::start(Job &job, bool takesTurns) {
  job.takesTurns = takesTurns;
  add(job, /*recruits=*/true);
}

void Workers::join(Job &job, const Station::Seat *seat) {
  Worker(*this, job, seat).work();
  Lock lock(mutex);
  jobs.remove(&job);
  lock.unlock();
  if (job.failure)
    std::rethrow_exception(job.failure);
}

} // namespace memcuda
