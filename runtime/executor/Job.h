// A graph of tasks, and how far it has come. It has no threads and no lock of its own.
#pragma once

#include "runtime/executor/Station.h"
#include "runtime/trace/Trace.h"

#include <exception>
#include <functional>
#include <optional>
#include <queue>

namespace memcuda {

class Job {
public:
  enum class Kind {
    /// Does nothing but depend on other tasks.
    Join,
    /// Keeps a thread busy until it is done.
    Host,
    /// The same, but so soon that the thread may have GPU tasks in flight meanwhile. Those go
    /// first.
    Brief,
    /// Uses a slot. Uploads yield to other GPU tasks, which are closer to a result.
    Gpu,
    Upload,
  };

  static Kind kindOf(const Step &step);

  /// What `fill` wants next.
  struct Filling {
    /// How many threads it can use. Once that is 0, it is over.
    unsigned threads = 0;
    /// Whether it returns so soon that a thread may have GPU tasks in flight meanwhile.
    bool isBrief = false;
  };

  struct Actions {
    std::function<void(WorkId)> runOnHost;
    /// A GPU task starts in a slot, and ends there once the slot's queue is idle.
    std::function<void(WorkId, Slot &)> start;
    std::function<void(WorkId, Slot &)> end;
    /// Optional: asked before a GPU task starts, and told when a Join is reached.
    std::function<bool(WorkId)> skips;
    std::function<void(WorkId)> joined;
    /// Optional: does a little of some work that has no tasks, when a thread has nothing better to
    /// do. Threads have different numbers, from 0 to `Workers::count`.
    std::function<Filling(unsigned thread)> fill;
  };

  enum class Progress { Starting, AllStarted, Done, Failed };

  /// `station` may be null if no task uses a GPU.
  Job(Actions actions, Station *station) : actions(std::move(actions)), station(station) {}

  /// Tasks are numbered in the order of these calls, and depend only on earlier ones.
  WorkId add(Kind kind, const std::vector<WorkId> &after);
  /// A Join for tasks that do not exist yet. It is not reached before `release` has named them.
  WorkId hold();
  void release(WorkId held, const std::vector<WorkId> &after);

  bool hasGpuTask() const { return !failure && !readyOnGpu.empty(); }
  bool hasHostTask() const { return !failure && !readyOnHost.empty(); }
  bool hasBriefTask() const { return !failure && !readyBriefs.empty(); }
  bool wantsFiller() const { return !failure && runningOnHost < filling.threads; }
  size_t readyTasks() const;
  WorkId takeGpuTask();
  WorkId takeHostTask(Kind kind = Kind::Host);
  /// After a failure no more tasks start. Returns whether other tasks became ready.
  bool complete(WorkId task, std::exception_ptr error);
  void beginFilling();
  bool endFilling(Filling next, std::exception_ptr error);

  unsigned hostTasksRunning() const { return runningOnHost; }
  bool isOver() const { return running == 0 && readyTasks() == 0; }
  Progress progress() const;

  const Actions actions;
  Station *const station;
  const trace::Origin origin = trace::currentOrigin();
  /// Otherwise it goes before the jobs that were started after it.
  bool takesTurns = true;
  Filling filling;
  std::exception_ptr failure;
  /// May be set by a thread that sleeps until then.
  std::function<void()> whenOver;

private:
  struct Task {
    Kind kind;
    unsigned waitingFor = 0;
    bool done = false;
    std::vector<WorkId> followers;
  };
  template <class Key> using Smallest = std::priority_queue<Key, std::vector<Key>, std::greater<>>;

  void makeReady(WorkId task);

  std::vector<Task> tasks;
  Smallest<std::pair<Kind, WorkId>> readyOnGpu;
  Smallest<WorkId> readyOnHost;
  Smallest<WorkId> readyBriefs;
  unsigned running = 0;
  unsigned runningOnHost = 0;
};

} // namespace memcuda
