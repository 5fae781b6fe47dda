// Divides a pipeline or a task graph among the nodes of a cluster, and each node's part among its
// cores and GPUs. One machine with several GPUs is a cluster of one node. It is pure.
#pragma once

#include "runtime/scheduling/Dataflow.h"

#include <functional>
#include <span>

namespace memcuda::scheduling {

using NodeIndex = uint32_t;

/// A speed divides the times that actors and tasks are given with.
struct ClusterNode {
  double cores = 1;
  double cpuSpeed = 1;
  /// One for each of its GPUs.
  std::vector<double> gpuSpeeds;
  /// Between its memory and each GPU, and to the network. Both are for each direction.
  double linkBytesPerSecond = 25e9;
  double networkBytesPerSecond = 1.25e9;
  double latency = 50e-6;
};

struct WeightedGraph {
  struct Arc {
    uint32_t from;
    uint32_t to;
    double bytes;
  };

  std::vector<double> weights;
  /// Their direction does not matter, and two vertices may have several.
  std::vector<Arc> arcs;
};

/// Gives each vertex a part, so that the parts' weights are in proportion to `powers` and few bytes
/// are cut. Empty if it cannot.
using Cutter =
    std::function<std::vector<NodeIndex>(const WeightedGraph &, std::span<const double> powers)>;

struct Cluster {
  /// The first runs the program, and so the stages.
  std::vector<ClusterNode> nodes;
  /// May be null, which leaves the partitions that need none.
  Cutter cut;
  /// Whether every node, and every GPU, gets work even where that is slower.
  bool usesAllNodes = false;
  bool usesAllGpus = false;
};

struct Place {
  NodeIndex node = 0;
  /// Nothing for the cores.
  std::optional<unsigned> gpu;

  bool operator==(const Place &) const = default;
};

/// Where a pipeline's actors run. A replicated actor has several nodes or GPUs, which take turns.
struct Spread {
  Place placeOf(ActorIndex actor, uint64_t iteration) const {
    return turns[actor][iteration % turns[actor].size()];
  }

  /// For each actor, the places of its iterations, over and over. None is empty.
  std::vector<std::vector<Place>> turns;
};

/// The seconds that each resource spends on an iteration.
struct ClusterLoads {
  struct OfNode {
    /// `gpu`, `up` and `down` are those of its busiest GPU.
    Loads own;
    double sending = 0;
    double receiving = 0;
  };

  double period() const;
  /// All that the first node's thread does: its own dispatching, and `directing`.
  double firstThread() const { return nodes.front().own.dispatcher + directing; }

  std::vector<OfNode> nodes;
  /// The first node's one thread tells the others what to do.
  double directing = 0;
  /// The longest way round a cycle of actors, with its messages.
  double cycle = 0;
};

/// `flow.platform` is ignored. An actor that `staysHome` runs on the first node, and there on the
/// cores or the first GPU.
ClusterLoads loadsOf(const Dataflow &flow, const Cluster &cluster, const Spread &spread);
Spread spreadPipeline(const Dataflow &flow, const Cluster &cluster);
/// A message between nodes is an actor, and takes stages of its own.
Staging assignStages(const Dataflow &flow, const Cluster &cluster, const Spread &spread);

/// The actor that takes an edge's bytes over the network.
struct Message {
  size_t edge = 0;
  /// On average.
  double perIteration = 0;
  /// Of the slowest.
  double seconds = 0;
  unsigned stage = 0;
};

/// Those of `assignStages`, in the order of the edges.
std::vector<Message> messagesOf(const Dataflow &flow, const Cluster &cluster, const Spread &spread);

/// A task of a graph, as the first level sees it.
struct Job {
  struct Input {
    /// Inputs with the same number are the same bytes, which a node needs only once.
    uint32_t datum = 0;
    int64_t bytes = 0;
    /// An earlier job. Without one, `holders` have the bytes, and there is at least one.
    std::optional<uint32_t> producer;
    std::vector<NodeIndex> holders;
  };

  /// As in Actor.
  double cpuSeconds = never;
  double cpuWidth = 1;
  double gpuSeconds = never;
  double gpuShare = 1;
  bool staysHome = false;
  std::vector<Input> inputs;
  /// What must be on the first node in the end.
  int64_t resultBytes = 0;
};

/// Gives each job its node. `backlog` is how long each node will be busy with earlier ones.
std::vector<NodeIndex> spreadJobs(std::span<const Job> jobs, const Cluster &cluster,
                                  std::span<const double> backlog);

} // namespace memcuda::scheduling
