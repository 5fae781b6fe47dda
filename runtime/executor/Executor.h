// Carries out plans. It is the one owner of threads, queues and staging memory.
#pragma once

#include "runtime/executor/PlanRun.h"
#include "runtime/executor/Workers.h"

namespace memcuda {

/// Decides which of a plan's offers the GPU gets. Any thread may call it.
class Gate {
public:
  /// The GPU asks for an offer no sooner than it must to stay busy, since the CPU may yet want it.
  static constexpr uint32_t stagedOffersAhead = 6;
  static constexpr uint32_t directOffersAhead = 4;

  virtual ~Gate() = default;

  /// An answer never changes, and all offers before one that is granted are granted.
  virtual bool grants(uint32_t offer) = 0;
  /// An offer has been carried out, or left out.
  virtual void ended(uint32_t offer) = 0;
};

class Executor {
public:
  explicit Executor(unsigned threads) : workers(threads) {}

  /// Returns when the plan is done, or has failed and nothing of it is running any more.
  /// A plan with offers needs a `gate`.
  void execute(const PlanRun &run, Station &station, Gate *gate = nullptr);

  /// For a job that fills the workers' idle time. `join` helps with it, and throws its failure.
  void start(Job &job) { workers.start(job); }
  void join(Job &job) { workers.join(job, nullptr); }
  Job::Progress progressOf(const Job &job) { return workers.progressOf(job); }
  bool fillOnce(Job &job) { return workers.fillOnce(job); }

  /// For a job whose tasks add more, through `change`, and move up to about `bytes`. It ends as
  /// `execute` does.
  void run(Job &job, int64_t bytes);
  void extend(Job &job, const std::function<void()> &change) { workers.extend(job, change); }

  /// A plan that the workers carry out while its caller prepares the next.
  class Running {
  public:
    /// Unless it `takesTurns`, it goes before the plans that are started after it.
    Running(Executor &executor, std::shared_ptr<const PlanRun> run, Station &station,
            bool takesTurns = false);
    /// Waits too, but drops a failure.
    ~Running();
    Running(const Running &) = delete;
    Running &operator=(const Running &) = delete;

    /// As the end of `execute`. Only once.
    void finish();
    /// Any thread may ask.
    Job::Progress progress() const { return workers.progressOf(job); }

  private:
    Workers &workers;
    std::shared_ptr<const PlanRun> run;
    Job job;
  };

  /// The short path, for a plan of one step: this thread does it in `queue`, and waits for it.
  static void executeAlone(const PlanRun &run, Slot &slot, Queue &queue,
                           const std::function<void()> &whenQueued);

  /// Calls `body` with each number below `count`, on any threads.
  void forEach(size_t count, const std::function<void(size_t)> &body);

  unsigned threads() const { return workers.count; }

private:
  Workers workers;
};

} // namespace memcuda
