// Divides a pipeline's actors between the CPU and the GPU, for the shortest period.
#include "runtime/scheduling/Dataflow.h"
#include "runtime/scheduling/Overheads.h"

#include <algorithm>
#include <functional>

namespace memcuda::scheduling {
namespace {

double timeOnCpu(const Actor &actor, const Platform &platform) {
  return actor.cpuSeconds / std::min(actor.cpuWidth, platform.cores);
}

/// Zero times `never` is zero here.
double partOf(double share, double seconds) { return share > 0 ? share * seconds : 0; }

void addActor(Loads &loads, const Actor &actor, double share, const Platform &platform) {
  double onCpu = partOf(share, actor.cpuSeconds);
  double onGpu = partOf(1 - share, actor.gpuSeconds);
  loads.cpu += onCpu / platform.cores;
  loads.gpu += onGpu * actor.gpuShare;
  if (actor.isStage) {
    loads.dispatcher += perStage;
    loads.serial = std::max(loads.serial, onCpu);
    return;
  }
  loads.dispatcher += (1 - share) * perKernel + partOf(share, perLaunchOnCpu(actor.cpuSeconds));
  // Even without state, its buffers only let a few iterations run at once.
  double latency = partOf(share, timeOnCpu(actor, platform)) + onGpu;
  loads.serial = std::max(loads.serial, actor.isStateful ? latency : std::max(onGpu, latency / 2));
}

void addEdge(Loads &loads, const Edge &edge, const Shares &shares, const Platform &platform) {
  auto [up, down] = crossingsOf(edge, shares);
  double seconds = static_cast<double>(edge.bytes) / platform.bytesPerSecond;
  loads.up += up * seconds;
  loads.down += down * seconds;
  loads.dispatcher += (up + down) * perTransfer;
}

/// Moves actors while that lowers an objective.
class Search {
public:
  using Objective = std::function<double(const Loads &)>;

  Search(const Dataflow &flow, Shares start, Objective objective)
      : shares(std::move(start)), flow(flow), objective(std::move(objective)),
        score(this->objective(loadsOf(flow, shares))) {}

  /// Up to `longest` neighbours move together, since one alone would cut two more edges.
  void descend(size_t longest) {
    constexpr int mostPasses = 8;
    for (int pass = 0; pass < mostPasses; ++pass) {
      double before = score;
      for (size_t length = 1; length <= longest; ++length)
        for (size_t first = 0; first + length <= shares.size(); ++first)
          for (unsigned step = 0; step <= shareSteps; ++step)
            offer(withShare(first, length, static_cast<double>(step) / shareSteps));
      if (score == before)
        return;
    }
  }

  void offer(Shares candidate) {
    // Estimates are rough, so a simpler partition stays unless another is clearly better.
    constexpr double margin = 0.98;
    if (candidate == shares)
      return;
    if (double result = objective(loadsOf(flow, candidate)); result < margin * score) {
      score = result;
      shares = std::move(candidate);
    }
  }

  Shares shares;

private:
  Shares withShare(size_t first, size_t length, double share) const {
    Shares moved = shares;
    for (size_t index = first; index < first + length; ++index) {
      const Actor &actor = flow.actors[index];
      bool hasChoice = actor.cpuSeconds < never && actor.gpuSeconds < never;
      if (hasChoice && (!actor.isStateful || share == 0 || share == 1))
        moved[index] = share;
    }
    return moved;
  }

  const Dataflow &flow;
  Objective objective;
  double score;
};

template <class Test> Shares onCpuWhere(const Dataflow &flow, Test test) {
  Shares shares(flow.actors.size());
  std::ranges::transform(flow.actors, shares.begin(), test);
  return shares;
}

} // namespace

Crossings crossingsOf(const Edge &edge, const Shares &shares) {
  double source = edge.from ? shares[*edge.from] : 1;
  Crossings crossings = {.down = edge.to.empty() ? 1 - source : 0};
  for (ActorIndex reader : edge.to) {
    crossings.up = std::max(crossings.up, source - shares[reader]);
    crossings.down = std::max(crossings.down, shares[reader] - source);
  }
  return crossings;
}

double Loads::period() const { return std::max({cpu, gpu, up, down, dispatcher, serial}); }

double Loads::cost() const {
  constexpr double weight = 0.1;
  return period() + weight * (cpu + gpu + up + down + dispatcher);
}

Loads loadsOf(const Dataflow &flow, const Shares &shares) {
  Loads loads;
  for (size_t index = 0; index < flow.actors.size(); ++index) {
    addActor(loads, flow.actors[index], shares[index], flow.platform);
    double before = index == 0 ? 1 : shares[index - 1];
    loads.dispatcher += std::max(before - shares[index], 0.0) * perGpuRun;
  }
  for (const Edge &edge : flow.edges)
    addEdge(loads, edge, shares, flow.platform);
  return loads;
}

Shares allOnCpu(const Dataflow &flow) {
  return onCpuWhere(flow, [](const Actor &actor) { return actor.cpuSeconds < never; });
}

Shares allOnGpu(const Dataflow &flow) {
  return onCpuWhere(flow, [](const Actor &actor) { return actor.gpuSeconds == never; });
}

Partition partition(const Dataflow &flow) {
  Partition result;
  result.suited = onCpuWhere(
      flow, [&](const Actor &actor) { return timeOnCpu(actor, flow.platform) < actor.gpuSeconds; });

  Search balancing(flow, result.suited, [](const Loads &loads) {
    return Loads{.cpu = loads.cpu, .gpu = loads.gpu, .serial = loads.serial}.cost();
  });
  balancing.descend(1);
  result.balanced = balancing.shares;

  // Each start may lead to another valley. The later ones must be better to count.
  constexpr size_t longestGroup = 8;
  Search best(flow, allOnGpu(flow), &Loads::cost);
  for (const Shares &start : {allOnGpu(flow), allOnCpu(flow), result.balanced}) {
    Search refining(flow, start, &Loads::cost);
    refining.descend(longestGroup);
    best.offer(refining.shares);
  }
  result.refined = best.shares;
  return result;
}

} // namespace memcuda::scheduling
