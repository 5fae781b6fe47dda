// What a pipeline remembers of one of its launches or stages.
#pragma once

#include "runtime/pipeline/Relocator.h"
#include "runtime/scheduling/Spread.h"
#include "runtime/tasks/StageThread.h"

#include <utility>

namespace memcuda::pipeline {

struct Actor {
  Actor(SiteRecord &site, size_t number) : site(site), number(number) {}

  void remember(std::shared_ptr<const tasks::Description> what) {
    previous = std::exchange(latest, std::move(what));
  }

  SiteRecord &site;
  const size_t number;
  /// Its last two iterations, in the program's own addresses.
  std::shared_ptr<const tasks::Description> latest;
  std::shared_ptr<const tasks::Description> previous;

  // For a launch.

  KernelCall call;
  Relocator relocator;
  /// As the last partition has it.
  double cpuShare = 0;
  unsigned stage = 0;
  cost::Times times;
  bool mayBeFused = false;
  /// Where there are other GPUs or ranks, these take the place of `cpuShare`.
  std::vector<scheduling::Place> turns;

  // For a stage.

  /// A running mean, which the stage's own thread writes.
  std::atomic<double> seconds = 0;
  bool callsCuda = false;
  std::optional<tasks::StageThread> thread;
};

/// In the order in which they first ran.
using Actors = std::deque<Actor>;

} // namespace memcuda::pipeline
