// The thread on which one of a pipeline's stages runs, iteration after iteration.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace memcuda::tasks {

class StageThread {
public:
  /// `number` names it in the timeline.
  explicit StageThread(unsigned number);
  /// It must be idle.
  ~StageThread();
  StageThread(const StageThread &) = delete;
  StageThread &operator=(const StageThread &) = delete;

  /// Jobs run in order, and do not throw.
  void post(std::function<void()> job);

private:
  /// Empty once it is to stop.
  std::function<void()> nextJob();

  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::function<void()>> jobs;
  std::atomic<bool> hasJobs = false;
  std::thread thread;
};

} // namespace memcuda::tasks
