// The streams in which tasks' kernels run side by side.
//
// A kernel that fills the GPU gains nothing from a stream of its own, and neither does one that is
// over before the next can be launched. So each of these two kinds shares a lane, and the others
// are for kernels that are long and leave room.
#pragma once

#include "runtime/tasks/Task.h"

namespace memcuda::tasks {

/// What changes it needs the Residence's lock, which other threads take to look at it.
class Lanes {
public:
  explicit Lanes(Station &station) : station(station) {}

  /// Where the task can go now, if anywhere. `running` has all that it still follows.
  std::optional<size_t> choose(const Task &task, const std::vector<Task *> &running) const;
  /// A lane's queue, behind `running`.
  Queue &enter(size_t lane, const std::vector<Task *> &running);

  /// `calls` are the task's, with device addresses.
  void launch(size_t lane, Task &task, std::span<const KernelCall> calls);

  /// Returns whether any task has ended. It takes the lock itself.
  bool poll(const Ending &ending);
  bool isEmpty() const;
  /// These wait, and leave it to `poll` to end the tasks.
  void await(const Accesses &accesses);
  void finish(size_t lane);

private:
  enum class Kind { Wide, Brief, Narrow };

  struct Flight {
    Task *task;
    std::unique_ptr<Stopwatch> stopwatch;
    /// Most have none, since a marker costs about as much as a launch.
    std::unique_ptr<Marker> end;
  };

  struct Lane {
    std::shared_ptr<Queue> queue;
    std::deque<Flight> flights;
    /// The expected time of all the flights, and of those after the last marker.
    double seconds = 0;
    double unmarkedSeconds = 0;
    double lastEnd = 0;
    /// One that another thread has met in its queue.
    std::exception_ptr failure;
  };

  static constexpr size_t wideLane = 0;
  static constexpr size_t briefLane = 1;
  static constexpr size_t firstNarrowLane = 2;

  static Kind kindOf(const Task &task);
  static Kind kindOf(size_t lane);
  bool hasRoom(size_t lane) const;
  bool mayFollow(const Task &task, const std::vector<Task *> &running) const;
  std::optional<size_t> freeLaneFor(const Task &task) const;
  size_t leastBusyLaneFor(const Task &task) const;
  Marker &markEnd(Lane &lane);
  void run(Queue &queue, const Task &task, std::span<const KernelCall> calls);
  static size_t countFinished(Lane &lane, std::exception_ptr &failure);
  std::exception_ptr withOtherSuspects(const std::exception_ptr &failure, const Task &first) const;
  void land(Lane &lane, Flight &flight);

  Station &station;
  std::array<Lane, 18> lanes;
  std::vector<std::unique_ptr<Marker>> spareMarkers;
  std::map<std::shared_ptr<const Description>, std::unique_ptr<Replay>> replays;
};

} // namespace memcuda::tasks
