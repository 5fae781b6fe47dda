#include "runtime/tasks/Driver.h"

#include "runtime/devices/CudaGpu.h"
#include "runtime/launch/CudaEnd.h"
#include "runtime/launch/Machine.h"
#include "runtime/support/Failure.h"
#include "runtime/tasks/Pacer.h"

namespace memcuda::tasks {

TaskId Driver::submit(std::unique_ptr<Task> task) {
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
    escort.call();
  else
    Turn(*this).runUntil([&] { return lastSubmitted < dispatcher.graph.oldest() + mostTasks / 2; });
  return lastSubmitted;
}

void Driver::await(TaskId task) {
  // An escort that has been called comes sooner than this.
  constexpr double patience = 1e-3;
  auto hasEnded = [&] { return dispatcher.graph.hasEnded(task); };
  Pacer pacer;
  for (double lastEscorted = secondsNow(); !hasEnded(); pacer.pace(false)) {
    if (isEscorted)
      lastEscorted = secondsNow();
    else if (secondsNow() > lastEscorted + patience)
      return Turn(*this).runUntil(hasEnded);
  }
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
  isEscorted = true;
  bool isPipeline = dispatcher.flow == Flow::Pipeline;
  // With so few threads, or with no GPU to feed, a core that only polls would be much of the
  // machine.
  bool mayLinger = isPipeline && (Machine::get().executor.threads() <= 2 || !dispatcher.station());
  // The region's own thread meets the same failure when it waits.
  failureOf([&] {
    cudaend::Use use;
    if (cudaHasEnded())
      return;
    std::optional<RelaxedCapture> relaxed;
    Pacer pacer;
    double lastArrival = 0;
    double lastPlacement = secondsNow();
    double lastWork = lastPlacement;
    while (!isWanted && !cudaend::isExiting()) {
      double now = secondsNow();
      if (admitArrivals())
        lastArrival = now;
      if (!dispatcher.isIdle())
        lastWork = now;
      else if (!isPipeline || now > lastWork + Pacer::eagerSeconds)
        return;
      if (Station *station = dispatcher.station(); station && !relaxed) {
        station->gpu->bindThread();
        relaxed.emplace(gpuMode() == GpuMode::Cuda);
      }
      bool waitsForMore =
          !isPipeline && now < lastArrival + pause && now < lastPlacement + longestDelay;
      if (!waitsForMore)
        lastPlacement = now;
      pacer.pace(step(waitsForMore ? Outlook::MoreAreComing : Outlook::NoneForNow, mayLinger));
    }
  });
  isEscorted = false;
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
