// One iteration of a pipeline as a graph, and its division between the CPU and a GPU. It is pure.
#pragma once

#include "runtime/scheduling/Problem.h"

#include <string>

namespace memcuda::scheduling {

using ActorIndex = uint32_t;

/// Times are for one iteration.
struct Actor {
  std::string name;
  /// Host code, which has a thread of its own.
  bool isStage = false;
  /// Each iteration needs the one before it.
  bool isStateful = false;
  /// One core's time, and how many cores can share it.
  double cpuSeconds = never;
  double cpuWidth = 1;
  /// And the part of the GPU that it takes meanwhile.
  double gpuSeconds = never;
  double gpuShare = 1;
  /// It can go to no other node, and to no other GPU. Stages never do.
  bool staysHome = false;
};

/// Bytes that are new in each iteration.
struct Edge {
  std::string name;
  int64_t bytes = 0;
  /// Nothing if they come from the host's memory.
  std::optional<ActorIndex> from;
  /// Empty if they only go there. A reader that does not come after `from` is in the next
  /// iteration.
  std::vector<ActorIndex> to;
  /// Whether it can have several copies. Edges with one name share them.
  bool isBuffer = false;
};

struct Platform {
  double cores = 1;
  /// Of the link, in each direction.
  double bytesPerSecond = 25e9;
};

/// Actors are in the program's order.
struct Dataflow {
  Platform platform;
  std::vector<Actor> actors;
  std::vector<Edge> edges;
};

/// For each actor, the part of the iterations that the CPU runs. A smaller share's iterations are
/// among a larger one's, so an edge is cut only for the difference.
using Shares = std::vector<double>;
inline constexpr unsigned shareSteps = 8;

/// The parts of the iterations in which an edge's bytes cross the link.
struct Crossings {
  double up = 0;
  double down = 0;
};

Crossings crossingsOf(const Edge &edge, const Shares &shares);

/// The seconds that each resource spends on an iteration.
struct Loads {
  double cpu = 0;
  double gpu = 0;
  double up = 0;
  double down = 0;
  /// The one thread that starts and watches all the work.
  double dispatcher = 0;
  /// The longest of the actors whose iterations cannot overlap.
  double serial = 0;

  /// The time from one iteration to the next.
  double period() const;
  /// What a partition minimises: the period, and among equal periods the work.
  double cost() const;
};

Loads loadsOf(const Dataflow &flow, const Shares &shares);

/// All that can run there is on one device.
Shares allOnCpu(const Dataflow &flow);
Shares allOnGpu(const Dataflow &flow);

/// After each of the three steps.
struct Partition {
  /// Each actor is on the device that suits it.
  Shares suited;
  /// Actors have moved, or been split, to even out the devices.
  Shares balanced;
  /// The traffic of cut edges has been weighed against that.
  Shares refined;
};

Partition partition(const Dataflow &flow);

struct Staging {
  /// For each actor: how many periods after its iteration's beginning it runs.
  std::vector<unsigned> stages;
  /// For each edge: how many iterations use it at once, and whether the host ever has it.
  std::vector<unsigned> copies;
  std::vector<bool> touchesHost;
  /// How many iterations are in flight.
  unsigned depth = 1;
};

/// A transfer takes a stage of its own, between its writer's and its reader's.
Staging assignStages(const Dataflow &flow, const Shares &shares);

} // namespace memcuda::scheduling
