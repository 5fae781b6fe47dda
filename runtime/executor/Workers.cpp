#include "runtime/executor/Workers.h"

#include <chrono>
#include <csignal>
#include <immintrin.h>
#include <pthread.h>

namespace memcuda {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

template <class Action> std::exception_ptr failureOf(Action action) {
  try {
    action();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

} // namespace

class Workers::Worker {
public:
  Worker(Workers &pool, unsigned number) : pool(pool) {
    if (number < Station::mostStagers)
      for (unsigned index = 0; index < Station::slotsPerStager; ++index)
        freeSlots.push_back(number * Station::slotsPerStager + index);
  }

  void work() {
    while (true) {
      uint64_t seen = pool.announcements;
      // Every poll takes CUDA's lock, so starting work comes first.
      if (startTask() || endTask())
        lastProgress = Clock::now();
      else if (!inFlight.empty())
        pauseBetweenPolls(seen);
      else if (!waitForWork(seen))
        return;
    }
  }

private:
  struct Flight {
    Job *job;
    WorkId task;
    size_t slot;
  };

  bool startTask() {
    if (freeSlots.empty() && !inFlight.empty())
      return false;
    Lock lock(pool.mutex);
    for (auto entry = pool.jobs.begin(); entry != pool.jobs.end(); ++entry) {
      Job &job = **entry;
      bool onGpu = job.hasGpuTask() && !freeSlots.empty();
      // A host task would leave the tasks in flight unattended.
      if (!onGpu && !(inFlight.empty() && pool.mayStartHostTask(job)))
        continue;
      // Jobs take turns.
      pool.jobs.splice(pool.jobs.end(), pool.jobs, entry);
      if (onGpu)
        startGpuTask(job, lock);
      else
        pool.runHostTask(job, lock);
      return true;
    }
    return false;
  }

  void startGpuTask(Job &job, Lock &lock) {
    Flight flight = {&job, job.takeGpuTask(), freeSlots.back()};
    lock.unlock();
    Slot *slot = nullptr;
    std::exception_ptr error = failureOf([&] {
      job.station->gpu->bindThread();
      slot = &job.station->workerRing[flight.slot];
      job.actions.start(flight.task, *slot);
    });
    if (!error) {
      freeSlots.pop_back();
      inFlight.push_back(flight);
      return;
    }
    // Whatever did get into the queue must end before its memory goes.
    if (slot)
      failureOf([&] { slot->queue->finish(); });
    lock.lock();
    pool.complete(job, flight.task, error, lock);
  }

  bool endTask() {
    for (auto flight = inFlight.begin(); flight != inFlight.end(); ++flight) {
      Job &job = *flight->job;
      Slot &slot = job.station->workerRing[flight->slot];
      bool idle = true;
      std::exception_ptr error = failureOf([&] {
        idle = slot.queue->isIdle();
        if (idle)
          job.actions.end(flight->task, slot);
      });
      if (!idle)
        continue;
      Lock lock(pool.mutex);
      pool.complete(job, flight->task, error, lock);
      freeSlots.push_back(flight->slot);
      inFlight.erase(flight);
      return true;
    }
    return false;
  }

  /// Spins for `time`, or until there is new work. Returns whether there is.
  bool watch(uint64_t seen, Clock::duration time) const {
    for (Clock::time_point end = Clock::now() + time; Clock::now() < end; _mm_pause())
      if (pool.announcements != seen)
        return true;
    return false;
  }

  /// A transfer ends within microseconds. After a longer wait it is a kernel, and worth a sleep.
  void pauseBetweenPolls(uint64_t seen) const {
    static const auto pollTime = std::chrono::microseconds(knob("X_POLL", 10));
    Clock::duration waited = Clock::now() - lastProgress;
    if (waited < 2ms)
      watch(seen, pollTime);
    else
      std::this_thread::sleep_for(std::min<Clock::duration>(waited / 32, 1ms));
  }

  /// Returns false when the pool is stopping.
  bool waitForWork(uint64_t seen) const {
    static const auto spinTime = std::chrono::microseconds(knob("X_SPIN", 100));
    if (watch(seen, spinTime))
      return true;
    Lock lock(pool.mutex);
    pool.workAppeared.wait(lock, [&] { return pool.announcements != seen || pool.stopping; });
    return !pool.stopping;
  }

  Workers &pool;
  std::vector<size_t> freeSlots;
  /// Oldest first.
  std::vector<Flight> inFlight;
  Clock::time_point lastProgress;
};

Workers::~Workers() {
  Lock lock(mutex);
  stopping = true;
  announceWork(lock);
  lock.unlock();
  for (std::thread &thread : threads)
    thread.join();
}

void Workers::startThreads(Lock &) {
  // Threads inherit their mask. The program's handlers must not run on ours, faults aside.
  sigset_t blocked;
  sigset_t original;
  sigfillset(&blocked);
  for (int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS})
    sigdelset(&blocked, fault);
  pthread_sigmask(SIG_BLOCK, &blocked, &original);
  std::exception_ptr error = failureOf([&] {
    while (threads.size() < count) {
      threads.emplace_back([this, number = threads.size()] { Worker(*this, number).work(); });
      pthread_setname_np(threads.back().native_handle(), "memcuda");
    }
  });
  pthread_sigmask(SIG_SETMASK, &original, nullptr);
  // Fewer workers are only slower.
  if (threads.empty())
    std::rethrow_exception(error);
}

/// The caller of `run` counts as one of the threads.
bool Workers::mayStartHostTask(const Job &job) const {
  return job.hasHostTask() && job.hostTasksRunning() < count;
}

void Workers::runHostTask(Job &job, Lock &lock) {
  WorkId task = job.takeHostTask();
  lock.unlock();
  std::exception_ptr error = failureOf([&] { job.actions.runOnHost(task); });
  lock.lock();
  complete(job, task, error, lock);
}

void Workers::complete(Job &job, WorkId task, std::exception_ptr error, Lock &lock) {
  if (job.complete(task, std::move(error)))
    announceWork(lock);
  if (job.isOver())
    jobAdvanced.notify_all();
}

void Workers::announceWork(Lock &) {
  ++announcements;
  workAppeared.notify_all();
}

void Workers::run(Job &job) {
  Lock lock(mutex);
  if (threads.empty())
    startThreads(lock);
  jobs.push_back(&job);
  announceWork(lock);
  while (mayStartHostTask(job))
    runHostTask(job, lock);
  jobAdvanced.wait(lock, [&] { return job.isOver(); });
  jobs.remove(&job);
  if (job.failure)
    std::rethrow_exception(job.failure);
}

} // namespace memcuda
