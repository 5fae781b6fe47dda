// The part of a pipeline's partition that reaches other GPUs and other ranks.
#pragma once

#include "runtime/pipeline/Actor.h"
#include "runtime/scheduling/Spread.h"

namespace memcuda::pipeline {

/// A move costs transfers and copies of its own, and the estimates wander. So a partition replaces
/// another only if it takes no more than this part of its time.
inline constexpr double worthAMove = 0.93;

class Spreading {
public:
  /// Gives the pipeline's graph, with times for a GPU even if only other ranks have one.
  using DescribeWithGpus = std::function<scheduling::Dataflow()>;

  /// Sets the actors' turns. Nothing if all is best left to the cores and the current GPU, which
  /// may be null.
  std::optional<scheduling::Staging> update(Actors &actors, const scheduling::Dataflow &flow,
                                            const DescribeWithGpus &describeWithGpus,
                                            const Station *station, uint64_t iteration);
  /// Whether it is time to look at the ranks' speeds again, since the slowest sets the pace.
  bool isDue() const;
  void assign(tasks::Task &task, scheduling::Place place) const;

private:
  void choose(const scheduling::Dataflow &flow, const scheduling::Cluster &cluster,
              uint64_t iteration);

  scheduling::Spread spread;
  /// What its numbers of GPUs mean on rank 0, from the second on.
  std::vector<int> otherGpus;
  std::optional<double> nextLook;
};

} // namespace memcuda::pipeline
