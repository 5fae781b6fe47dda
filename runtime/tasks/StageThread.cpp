#include "runtime/tasks/StageThread.h"

#include "runtime/sharing/Sharing.h"
#include "runtime/support/Process.h"
#include "runtime/trace/Trace.h"

namespace memcuda::tasks {

StageThread::StageThread(unsigned number)
    : thread(startThread([this, number] {
        trace::nameThread(trace::ThreadKind::Stage, number);
        while (std::function<void()> job = nextJob())
          job();
      })) {}

StageThread::~StageThread() {
  post(nullptr);
  thread.join();
}

void StageThread::post(std::function<void()> job) {
  std::scoped_lock lock(mutex);
  jobs.push_back(std::move(job));
  hasJobs = true;
  changed.notify_one();
}

std::function<void()> StageThread::nextJob() {
  // Waking this thread would cost the dispatcher as much as a short frame does.
  constexpr int64_t patience = 500'000;
  if (sharing::threadAllowance() == sharing::unlimited)
    for (int64_t end = nanosecondsNow() + patience; !hasJobs && nanosecondsNow() < end;)
      std::this_thread::yield();
  std::unique_lock lock(mutex);
  changed.wait(lock, [&] { return !jobs.empty(); });
  std::function<void()> job = std::move(jobs.front());
  jobs.pop_front();
  hasJobs = !jobs.empty();
  return job;
}

} // namespace memcuda::tasks
