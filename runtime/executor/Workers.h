// The runtime's only threads.
#pragma once

#include "runtime/executor/Job.h"

#include <atomic>
#include <condition_variable>
#include <list>
#include <thread>

namespace memcuda {

/// Each worker keeps a few GPU tasks in flight in slots of its own, and polls them when it has
/// nothing to start. The threads begin with the first job, and sleep while there is none.
class Workers {
public:
  explicit Workers(unsigned count) : count(count) {}
  ~Workers();

  /// Returns when nothing of `job` is running any more, and then throws its failure, if any.
  /// The caller helps with host tasks, so a job of those finishes even if all workers are busy.
  void run(Job &job);

  const unsigned count;

private:
  class Worker;
  using Lock = std::unique_lock<std::mutex>;

  void startThreads(Lock &lock);
  bool mayStartHostTask(const Job &job) const;
  void runHostTask(Job &job, Lock &lock);
  void complete(Job &job, WorkId task, std::exception_ptr error, Lock &lock);
  void announceWork(Lock &lock);

  std::mutex mutex;
  std::condition_variable workAppeared;
  std::condition_variable jobAdvanced;
  /// Changes whenever a task becomes ready, so that a worker can watch for one without the lock.
  std::atomic<uint64_t> announcements = 0;
  std::list<Job *> jobs;
  std::vector<std::thread> threads;
  bool stopping = false;
};

} // namespace memcuda
