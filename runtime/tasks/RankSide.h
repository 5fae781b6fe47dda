// Sends a region's tasks to other ranks.
//
// Whatever needs a task's results waits for them by the ledger. So to the graph, the task is over
// once its inputs have left the host's memory.
#pragma once

#include "runtime/cluster/RankStore.h"
#include "runtime/tasks/Graph.h"
#include "runtime/tasks/Holdings.h"

namespace memcuda::tasks {

class RankSide {
public:
  RankSide(cluster::Ranks &ranks, const Graph &graph, Holdings &holdings)
      : ranks(ranks), graph(graph), holdings(holdings) {}

  /// All that the task follows is over, or has been sent. `home` may be null.
  Start start(Task &task, const Station *home);
  bool poll(const Ending &ending);
  bool isIdle() const { return sending.empty() && unfinished.empty() && fetched.empty(); }

  /// Starts to bring home those of `bytes` that the ranks own.
  void fetch(const ByteSet &bytes);
  bool moves(const ByteSet &bytes) const;
  /// Whether a transfer is in the way of a task on this rank.
  bool hinders(const Description &what) const;

  cluster::Ranks &ranks;
  bool hasBeenUsed = false;

private:
  const Graph &graph;
  Holdings &holdings;
  std::list<std::pair<Task *, std::shared_future<void>>> sending;
  /// By their numbers.
  std::deque<uint64_t> unfinished;
  /// What it has sent for, until all of that has arrived.
  ByteSet fetched;
};

} // namespace memcuda::tasks
