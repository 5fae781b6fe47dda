// Keeps a pipeline's partition and its buffers' copies in step with what has been measured.
#pragma once

#include "runtime/pipeline/Actor.h"
#include "runtime/pipeline/Spreading.h"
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

  scheduling::Shares shares;
  Spreading spreading;
  unsigned stageCount = 1;
};

} // namespace memcuda::pipeline
