// The runtime's only threads.
#pragma once

#include "runtime/executor/Job.h"
#include "runtime/support/SpinLock.h"

#include <atomic>
#include <list>
#include <thread>

namespace memcuda {

/// Each worker keeps a few GPU tasks in flight in slots of its own, and polls them when it has
/// nothing to start. The threads begin with the first job, and sleep while there is none.
class Workers {
public:
  /// `count` includes the thread that calls `run`.
  explicit Workers(unsigned count) : count(count) {}
  ~Workers();

  /// Returns when nothing of `job` is running any more, and then throws its failure, if any.
  /// The caller works on it too: on host tasks, and on GPU tasks if it has a seat.
  void run(Job &job, const Station::Seat *seat = nullptr);

  /// The same in two parts, between which the pool works on the job alone.
  void start(Job &job, bool takesTurns = false);
  void join(Job &job, const Station::Seat *seat);

  /// For a caller that attends to several jobs which it has started, and so cannot join one.
  Job::Progress progressOf(const Job &job);
  /// Does one piece of a job's filling. Returns false if it needs no more threads.
  bool fillOnce(Job &job);

  /// Lets one of a job's tasks add more to it.
  void extend(Job &job, const std::function<void()> &change);

  /// Making a worker's slots takes as long as staging some MiB, and CUDA makes one at a time. So
  /// more workers get theirs as the bytes add up.
  void expectStaging(int64_t bytes);

  const unsigned count;

private:
  class Worker;
  using Lock = std::unique_lock<SpinLock>;

  void startThreads();
  void add(Job &job, bool recruits);
  bool mayStartHostTask(const Job &job, Lock &lock) const;
  void complete(Job &job, WorkId task, std::exception_ptr error);
  void announceProgress(Job &job, bool madeReady, Lock &lock);
  /// Unlocks, and wakes a worker or two if there are tasks that nobody is about to take.
  void recruit(Lock &lock);

  SpinLock mutex;
  /// Changes whenever a task becomes ready or a job ends, so that it can be watched without the
  /// lock.
  std::atomic<uint64_t> announcements = 0;
  std::list<Job *> jobs;
  /// Workers with low numbers wake first, since they are the ones with slots.
  std::vector<Worker *> sleepers;
  std::atomic<unsigned> watchers = 0;
  int64_t stagedBytes = 0;
  /// How many of the pool's threads may have slots.
  std::atomic<unsigned> stagers = 1;
  bool stopping = false;

  std::once_flag started;
  std::vector<std::thread> threads;
};

} // namespace memcuda
