#include "runtime/tasks/Driver.h"

#include "runtime/devices/CudaGpu.h"
#include "runtime/launch/CudaEnd.h"
#include "runtime/launch/Machine.h"
#include "runtime/support/Failure.h"

namespace memcuda::tasks {
namespace {

/// Polls eagerly after something has happened, and ever more rarely during a long kernel.
class Pacer {
public:
  void pace(bool hasProgressed) {
    constexpr double eagerSeconds = 2e-3;
    constexpr double longestSleep = 1e-3;
    if (hasProgressed) {
      waiting.reset();
      return;
    }
    double now = secondsNow();
    if (!waiting) {
      waiting.emplace(trace::Activity::Waiting);
      since = now;
    }
    if (now - since < eagerSeconds)
      std::this_thread::yield();
    else
      std::this_thread::sleep_for(
          std::chrono::duration<double>(std::min((now - since) / 32, longestSleep)));
  }

private:
  std::optional<trace::Span> waiting;
  double since = 0;
};

} // namespace

void Driver::submit(std::unique_ptr<Task> task) {
  constexpr TaskId mostTasks = 2048;
  std::unique_lock lock(arrivalMutex);
  arrivals.push_back(std::move(task));
  std::unique_ptr<Task> freed;
  if (!spent.empty()) {
    freed = std::move(spent.back());
    spent.pop_back();
  }
  lock.unlock();
  if (++lastSubmitted < oldest + mostTasks)
    return escort.call();
  Turn(*this).runUntil([&] { return lastSubmitted < dispatcher.graph.oldest() + mostTasks / 2; });
}

bool Driver::admitArrivals() {
  std::unique_lock lock(arrivalMutex);
  std::swap(arrivals, admitted);
  std::ranges::move(dispatcher.spent, std::back_inserter(spent));
  lock.unlock();
  dispatcher.spent.clear();
  bool any = !admitted.empty();
  for (std::unique_ptr<Task> &task : admitted)
    dispatcher.add(std::move(task));
  admitted.clear();
  return any;
}

bool Driver::step(Outlook outlook, bool mayLinger) {
  cudaend::Use use;
  if (dispatcher.station() && cudaHasEnded())
    dispatcher.abandonGpu();
  bool hasProgressed = dispatcher.step(outlook) || dispatcher.help(mayLinger);
  oldest.store(dispatcher.graph.oldest(), std::memory_order_relaxed);
  return hasProgressed;
}

void Driver::runInBackground() {
  // The program has stopped to do something else, or the devices have been idle long enough.
  constexpr double pause = 100e-6;
  constexpr double longestDelay = 2e-3;
  std::unique_lock lock(wheel, std::try_to_lock);
  if (!lock)
    return;
  // The region's own thread meets the same failure when it waits.
  failureOf([&] {
    cudaend::Use use;
    if (cudaHasEnded())
      return;
    std::optional<RelaxedCapture> relaxed;
    Pacer pacer;
    double lastArrival = 0;
    double lastPlacement = secondsNow();
    while (!isWanted && !cudaend::isExiting()) {
      double now = secondsNow();
      if (admitArrivals())
        lastArrival = now;
      if (dispatcher.isIdle())
        return;
      if (Station *station = dispatcher.station(); station && !relaxed) {
        station->gpu->bindThread();
        relaxed.emplace(gpuMode() == GpuMode::Cuda);
      }
      bool waitsForMore = now < lastArrival + pause && now < lastPlacement + longestDelay;
      if (!waitsForMore)
        lastPlacement = now;
      pacer.pace(step(waitsForMore ? Outlook::MoreAreComing : Outlook::NoneForNow, false));
    }
  });
}

Driver::Turn::Turn(Driver &driver) : driver(driver) {
  driver.isWanted = true;
  lock = std::unique_lock(driver.wheel);
  driver.isWanted = false;
  driver.admitArrivals();
}

Driver::Turn::~Turn() {
  bool isIdle = driver.dispatcher.isIdle();
  lock.unlock();
  if (!isIdle)
    driver.escort.call();
}

TaskId Driver::Turn::submit(std::unique_ptr<Task> task) {
  driver.dispatcher.add(std::move(task));
  driver.dispatcher.spent.clear();
  return ++driver.lastSubmitted;
}

void Driver::Turn::runUntil(const std::function<bool()> &isDone, Outlook outlook) {
  std::optional<RelaxedCapture> relaxed;
  Pacer pacer;
  while (!isDone()) {
    if (driver.dispatcher.station() && !relaxed)
      relaxed.emplace(gpuMode() == GpuMode::Cuda);
    pacer.pace(driver.step(outlook, /*mayLinger=*/true));
  }
}

void Driver::Turn::awaitConflicts(const Accesses &accesses) {
  const Dispatcher &dispatcher = driver.dispatcher;
  std::vector<TaskId> tasks = dispatcher.graph.conflictsOf(accesses);
  runUntil([&] {
    while (!tasks.empty() && !dispatcher.graph.find(tasks.back()))
      tasks.pop_back();
    return tasks.empty() && !dispatcher.isMoving(accesses.writes);
  });
}

void Driver::Turn::awaitAll(Outlook outlook) {
  runUntil([&] { return driver.dispatcher.isIdle(); }, outlook);
}

} // namespace memcuda::tasks
