// Keeps a pipeline's partition and its buffers' copies in step with what has been measured.
#pragma once

#include "runtime/pipeline/Actor.h"
#include "runtime/scheduling/Dataflow.h"

namespace memcuda::pipeline {

class Balance {
public:
  /// Whether the partition should be made again before this iteration.
  bool isDue(uint64_t iteration) const;
  /// Whether its kernels should be timed one by one.
  static bool isTimed(uint64_t iteration);
  /// Says where the actor's task of that iteration runs.
  void assign(tasks::Task &task, const Actor &actor, uint64_t iteration) const;

  /// Returns whether a buffer has got a new copy. `station` may be null.
  bool update(Actors &actors, Buffers &buffers, Station *station, uint64_t iteration);
  /// How many iterations may be in flight.
  unsigned depth() const { return stageCount; }
  /// For MEMCUDA_PLAN.
  void record(Actors &actors, const Buffers &buffers, Station *station, double period) const;

private:
  scheduling::Staging divideAtHome(const scheduling::Dataflow &flow, Actors &actors);
  /// Nothing if all of the pipeline is best left to the cores and the current GPU.
  std::optional<scheduling::Staging> spreadOut(Actors &actors, const Buffers &buffers,
                                               Station *station, uint64_t iteration,
                                               const scheduling::Dataflow &flow);

  scheduling::Shares shares;
  scheduling::Spread spread;
  /// What its numbers of GPUs mean on rank 0, from the second on.
  std::vector<int> otherGpus;
  unsigned stageCount = 1;
  /// While other ranks have work: when to look at their speeds again.
  std::optional<double> nextLook;
};

} // namespace memcuda::pipeline
