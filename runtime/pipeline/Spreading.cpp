#include "runtime/pipeline/Spreading.h"

#include "runtime/cluster/Ranks.h"
#include "runtime/split/CpuTeam.h"
#include "runtime/spread/Gpus.h"

#include <cmath>

namespace memcuda::pipeline {
namespace {

using namespace scheduling;

template <class Test> bool anyPlace(const Spread &spread, Test test) {
  return std::ranges::any_of(spread.turns,
                             [&](const auto &turns) { return std::ranges::any_of(turns, test); });
}

bool isOnOtherRank(scheduling::Place place) { return place.node != 0; }
bool isOnOtherGpu(scheduling::Place place) { return place.node == 0 && place.gpu > 0U; }

/// On busy cores, each thread on a frame's way to a rank and back may wait a time slice for its
/// turn. More iterations in flight hide that, as far as their buffers are cheap.
void allowForDelays(Staging &staging, const Dataflow &flow, double period) {
  constexpr double delays = 12e-3;
  constexpr double mostIterations = 48;
  constexpr double mostBytes = 256 * MiB;
  double bytes = 1;
  for (const Edge &edge : flow.edges)
    bytes += edge.isBuffer ? static_cast<double>(edge.bytes) : 0;
  auto more = static_cast<unsigned>(
      std::min({std::ceil(delays / period), mostIterations, mostBytes / bytes}));
  staging.depth += more;
  for (size_t index = 0; index < flow.edges.size(); ++index)
    staging.copies[index] += flow.edges[index].isBuffer ? more : 0;
}

/// Whether the actors that have one place, and may have state there, have the same in both.
bool keepsWholeActors(const Spread &before, const Spread &after) {
  return std::ranges::equal(before.turns, after.turns, [](const auto &old, const auto &fresh) {
    return old == fresh || (old.size() > 1 && fresh.size() > 1);
  });
}

/// Whether the cluster still has all its places.
bool fits(const Spread &spread, const Dataflow &flow, const Cluster &cluster) {
  if (spread.turns.size() != flow.actors.size())
    return false;
  for (size_t index = 0; index < flow.actors.size(); ++index) {
    const scheduling::Actor &actor = flow.actors[index];
    for (auto [node, gpu] : spread.turns[index])
      if (node >= cluster.nodes.size() || (gpu && *gpu >= cluster.nodes[node].gpuSpeeds.size()) ||
          (gpu ? actor.gpuSeconds : actor.cpuSeconds) == never)
        return false;
  }
  return true;
}

} // namespace

bool Spreading::isDue() const { return nextLook && secondsNow() > *nextLook; }

void Spreading::assign(tasks::Task &task, scheduling::Place place) const {
  auto [node, gpu] = place;
  task.assigned = gpu ? tasks::Gpu : tasks::Cpu;
  if (node != 0 && task.what->mayLeaveRank) {
    task.rank = static_cast<int>(node);
    task.assignment = {gpu, task.isTimed};
  } else if (node == 0 && gpu && *gpu > 0 && task.what->mayTravel) {
    task.otherGpu = spread::startGpu(otherGpus[*gpu - 1]);
  }
}

void Spreading::choose(const Dataflow &flow, const Cluster &cluster, uint64_t iteration) {
  auto periodOf = [&](const Spread &some) { return loadsOf(flow, cluster, some).period(); };
  Spread best = spreadPipeline(flow, cluster);
  // Devices that cost something to begin with must have been missed for that long.
  auto savingOver = [&](const Spread &lesser) {
    return (periodOf(lesser) - periodOf(best)) * static_cast<double>(iteration);
  };
  if (!cluster.usesAllNodes && anyPlace(best, isOnOtherRank) && !anyPlace(spread, isOnOtherRank)) {
    constexpr double firstMessages = 2e-3;
    Cluster alone = {{cluster.nodes.front()}, nullptr, false, cluster.usesAllGpus};
    if (Spread lesser = spreadPipeline(flow, alone); savingOver(lesser) < firstMessages)
      best = std::move(lesser);
  }
  if (anyPlace(best, isOnOtherGpu)) {
    Cluster oneGpu = cluster;
    oneGpu.nodes.front().gpuSpeeds.resize(1);
    if (Spread lesser = spreadPipeline(flow, oneGpu);
        !spread::areWorthStarting(otherGpus, savingOver(lesser)))
      best = std::move(lesser);
  }
  // Among ranks that have their tables already, other turns cost nothing.
  constexpr double slightly = 0.98;
  bool staysAmongRanks = anyPlace(spread, isOnOtherRank) && anyPlace(best, isOnOtherRank) &&
                         keepsWholeActors(spread, best);
  if (!fits(spread, flow, cluster) ||
      periodOf(best) < (staysAmongRanks ? slightly : worthAMove) * periodOf(spread))
    spread = std::move(best);
}

std::optional<Staging> Spreading::update(Actors &actors, const Dataflow &flow,
                                         const DescribeWithGpus &describeWithGpus,
                                         const Station *station, uint64_t iteration) {
  nextLook.reset();
  double start = secondsNow();
  const cluster::Ranks *ranks = cluster::Ranks::get();
  otherGpus = station ? spread::otherGpus(*station) : std::vector<int>();
  if (!ranks && otherGpus.empty())
    return std::nullopt;
  trace::Span span(trace::Activity::Scheduling, actors.size());
  Cluster cluster = {{spread::describeNode(station, otherGpus)}};
  cluster.nodes.front().cores = flow.platform.cores;
  cluster.usesAllGpus = spread::usesAllGpus();
  if (ranks)
    ranks->describe(cluster, spread::powerOf(station));
  bool anyGpu =
      std::ranges::any_of(cluster.nodes, [](auto &node) { return !node.gpuSpeeds.empty(); });
  Dataflow wide = station || !anyGpu ? flow : describeWithGpus();
  for (const Actor &actor : actors)
    if (ranks && !actor.latest->mayLeaveRank)
      wide.actors[actor.number].staysHome = true;

  choose(wide, cluster, iteration);
  bool usesRanks = anyPlace(spread, isOnOtherRank);
  if (!usesRanks && !anyPlace(spread, isOnOtherGpu))
    return std::nullopt;
  for (Actor &actor : actors)
    actor.turns = spread.turns[actor.number];
  Staging staging = assignStages(wide, cluster, spread);
  if (usesRanks) {
    allowForDelays(staging, wide, loadsOf(wide, cluster, spread).period());
    // Planning may take a hundredth of the time.
    constexpr double shortestInterval = 0.2;
    nextLook = start + std::max(shortestInterval, 100 * (secondsNow() - start));
  }
  return staging;
}

} // namespace memcuda::pipeline
