// Keeps a dispatcher going: on the program's thread while that has to wait, and otherwise on an
// escort.
#pragma once

#include "runtime/support/SpinLock.h"
#include "runtime/tasks/Dispatcher.h"
#include "runtime/tasks/Escort.h"

namespace memcuda::tasks {

/// For the region's own thread.
class Driver {
public:
  using Outlook = Dispatcher::Outlook;

  explicit Driver(Dispatcher &dispatcher) : dispatcher(dispatcher) {}
  ~Driver() { isWanted = true; }
  Driver(const Driver &) = delete;
  Driver &operator=(const Driver &) = delete;

  /// It waits if the dispatcher is far behind, which bounds the memory of a long region.
  TaskId submit(std::unique_ptr<Task> task);
  /// It leaves the dispatcher to the escort if it can, since handing that over takes time.
  void await(TaskId task);

  /// While one exists, the dispatcher is this thread's, and has all that was submitted.
  class Turn {
  public:
    explicit Turn(Driver &driver);
    ~Turn();
    Turn(const Turn &) = delete;
    Turn &operator=(const Turn &) = delete;

    TaskId submit(std::unique_ptr<Task> task);
    void runUntil(const std::function<bool()> &isDone, Outlook outlook = Outlook::NoneForNow);
    /// Until these accesses can be made.
    void awaitConflicts(const Accesses &accesses);
    void awaitAll(Outlook outlook = Outlook::NoneForNow);

  private:
    Driver &driver;
    std::unique_lock<std::mutex> lock;
  };

private:
  /// Returns whether there were any.
  bool admitArrivals();
  bool step(Outlook outlook, bool mayLinger);
  void runInBackground();

  Dispatcher &dispatcher;
  /// Whoever holds it uses the dispatcher.
  std::mutex wheel;
  std::atomic<bool> isWanted = false;
  std::atomic<bool> isEscorted = false;

  SpinLock arrivalMutex;
  std::vector<std::unique_ptr<Task>> arrivals;
  /// Swapped with `arrivals`, so that neither is allocated again.
  std::vector<std::unique_ptr<Task>> admitted;
  /// The region's thread frees one for each that it makes, which is several times as fast as when
  /// another thread does.
  std::vector<std::unique_ptr<Task>> spent;
  TaskId lastSubmitted = noTask;
  std::atomic<TaskId> oldest = 1;

  Escort escort{[this] { runInBackground(); }};
};

} // namespace memcuda::tasks
