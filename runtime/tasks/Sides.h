// The GPUs and the ranks that a region's tasks use: all that has its own memory.
#pragma once

#include "runtime/tasks/GpuSide.h"
#include "runtime/tasks/RankSide.h"

namespace memcuda::tasks {

/// The calling thread is bound to the home GPU, which is the program's current one.
class Sides {
public:
  Sides(const Graph &graph, Holdings &holdings);

  /// Null until it is given one.
  GpuSide *home() const { return gpus.empty() ? nullptr : gpus.front().get(); }
  Station *homeStation() const { return home() ? &home()->station() : nullptr; }
  void setHome(const std::shared_ptr<Station> &station);
  void leaveGpus() { gpus.clear(); }
  /// For when CUDA has shut down.
  void abandonGpus();

  bool isEmpty() const { return gpus.empty() && !ranks; }
  /// Whether tasks may wait for others that the scheduler of the CPU and the home GPU has not seen.
  bool reachesBeyondHome() const { return gpus.size() > 1 || ranks; }
  bool isIdle() const;
  bool moves(const ByteSet &bytes) const;
  /// Whether a transfer is in the way of a task that works on the host's memory.
  bool hinders(const Description &what) const;

  /// All that the task still follows is `running` on its GPU.
  Start startOnGpu(Task &task, const std::vector<Task *> &running);
  Start startOnRank(Task &task);
  /// For the first few tasks that wait for one GPU.
  bool sendAhead(std::span<Task *const> queue);
  void fetch(const ByteSet &bytes);
  void fetchFromGpus(const ByteSet &bytes);
  bool hasRoomForResults() const;
  void fetchResults(const ByteSet &bytes);
  bool poll(const Ending &ending, std::exception_ptr &failure);

  /// After a fault of any GPU, waits for them all, and gives the bytes that may have been lost.
  std::optional<ByteSet> settleFault(const Ending &ending);

  /// Null outside a cluster.
  std::unique_ptr<RankSide> ranks;

private:
  GpuSide &sideOf(const Task &task);
  /// With that GPU as the current one.
  template <class Work> void on(GpuSide &side, Work work);
  bool isHinderedByGpus(const Description &what, const GpuSide *except) const;

  const Graph &graph;
  Holdings &holdings;
  std::vector<std::unique_ptr<GpuSide>> gpus;
};

} // namespace memcuda::tasks
