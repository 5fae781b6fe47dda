// Keeps a pipeline's partition and its buffers' copies in step with what has been measured.
#pragma once

#include "runtime/pipeline/Actor.h"
#include "runtime/scheduling/Dataflow.h"

namespace memcuda::pipeline {

class Balance {
public:
  /// Whether the partition should be made again before this iteration.
  static bool isDue(uint64_t iteration);
  /// Whether its kernels should be timed one by one.
  static bool isTimed(uint64_t iteration);
  static tasks::Device deviceFor(const Actor &actor, uint64_t iteration);

  /// Returns whether a buffer has got a new copy. `station` may be null.
  bool update(Actors &actors, Buffers &buffers, Station *station);
  /// How many iterations may be in flight.
  unsigned depth() const { return stageCount; }
  /// For MEMCUDA_PLAN.
  void record(Actors &actors, const Buffers &buffers, Station *station, double period) const;

private:
  scheduling::Shares shares;
  unsigned stageCount = 1;
};

} // namespace memcuda::pipeline
