#include "runtime/pipeline/Balance.h"

#include "runtime/launch/Machine.h"
#include "runtime/pipeline/Edges.h"
#include "runtime/scheduling/PlanFile.h"
#include "runtime/spread/Gpus.h"
#include "runtime/tasks/CpuSide.h"
#include "runtime/tasks/Delegation.h"
#include "runtime/tasks/Placement.h"
#include "runtime/tasks/Recording.h"

#include <bit>
#include <cmath>

namespace memcuda::pipeline {
namespace {

using namespace scheduling;

constexpr uint64_t steadyInterval = 512;

scheduling::Actor priceLaunch(Actor &actor, Station *station, const sharing::Contention &others,
                              bool anyGpu) {
  tasks::Task task;
  task.site = &actor.site;
  task.what = actor.latest;
  task.call = actor.call;
  tasks::price(task, station, others);
  actor.times = task.times;
  actor.mayBeFused =
      task.route == tasks::Task::Route::Scheduled && task.costs[tasks::Gpu].seconds < never;

  scheduling::Actor priced = tasks::actorOf(task, anyGpu);
  priced.name = actor.site.title();
  priced.gpuSeconds *= others.gpuSlowdown;
  // The model is more often too hopeful about a core than not.
  constexpr double doubt = 1.4;
  priced.cpuSeconds *= task.times.cpuIsMeasured ? 1 : doubt;
  return priced;
}

/// `anyGpu` counts other ranks' GPUs.
Dataflow describe(Actors &actors, const Buffers &buffers, Station *station, bool anyGpu = false) {
  sharing::Contention others = sharing::contention(station);
  // The dispatcher takes a core to keep a GPU fed.
  Dataflow flow = {
      {std::max(memcuda::Machine::get().executor.threads() - (station ? 1.0 : 0.0), 1.0)}};
  if (station)
    flow.platform.bytesPerSecond = station->linkRates[1] / others.linkSlowdown;
  for (Actor &actor : actors) {
    if (actor.call.kernel)
      flow.actors.push_back(priceLaunch(actor, station, others, anyGpu));
    else
      flow.actors.push_back(
          {actor.site.title(), /*isStage=*/true, /*isStateful=*/true, actor.seconds});
  }
  findEdges(actors, buffers, flow);
  return flow;
}

/// A move costs transfers and copies of its own, and the estimates wander.
constexpr double margin = 0.93;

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

bool Balance::isDue(uint64_t iteration) const {
  // After 1, 4, 16, 64 and 256 iterations, and then regularly.
  bool isPowerOfFour = std::has_single_bit(iteration) && std::countr_zero(iteration) % 2 == 0;
  return isPowerOfFour || (iteration > 0 && iteration % steadyInterval == 0) ||
         (nextLook && secondsNow() > *nextLook);
}

bool Balance::isTimed(uint64_t iteration) {
  constexpr uint64_t samples = 3;
  return (iteration + steadyInterval / 2) % steadyInterval < samples || iteration <= samples;
}

void Balance::assign(tasks::Task &task, const Actor &actor, uint64_t iteration) const {
  task.isTimed = isTimed(iteration);
  if (actor.turns.empty()) {
    // Any share's iterations are spread evenly.
    constexpr std::array<unsigned, shareSteps> order = {0, 4, 2, 6, 1, 5, 3, 7};
    task.assigned =
        order[iteration % shareSteps] < actor.cpuShare * shareSteps ? tasks::Cpu : tasks::Gpu;
    return;
  }
  auto [node, gpu] = actor.turns[iteration % actor.turns.size()];
  task.assigned = gpu ? tasks::Gpu : tasks::Cpu;
  if (node != 0 && task.what->mayLeaveRank) {
    task.rank = static_cast<int>(node);
    task.assignment = {gpu, task.isTimed};
  } else if (node == 0 && gpu && *gpu > 0 && task.what->mayTravel) {
    task.otherGpu = spread::startGpu(otherGpus[*gpu - 1]);
  }
}

Staging Balance::divideAtHome(const Dataflow &flow, Actors &actors) {
  Shares best = partition(flow).refined;
  if (shares.size() != best.size() ||
      loadsOf(flow, best).cost() < margin * loadsOf(flow, shares).cost())
    shares = std::move(best);
  for (Actor &actor : actors) {
    actor.cpuShare = shares[actor.number];
    actor.turns.clear();
  }
  return assignStages(flow, shares);
}

std::optional<Staging> Balance::spreadOut(Actors &actors, const Buffers &buffers, Station *station,
                                          uint64_t iteration, const Dataflow &flow) {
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
  Dataflow wide = station || !anyGpu ? flow : describe(actors, buffers, station, anyGpu);
  for (const Actor &actor : actors)
    if (ranks && !actor.latest->mayLeaveRank)
      wide.actors[actor.number].staysHome = true;

  auto periodOf = [&](const Spread &some) { return loadsOf(wide, cluster, some).period(); };
  Spread best = spreadPipeline(wide, cluster);
  // Devices that cost something to begin with must have been missed for that long.
  auto savingOver = [&](const Spread &lesser) {
    return (periodOf(lesser) - periodOf(best)) * static_cast<double>(iteration);
  };
  if (!cluster.usesAllNodes && anyPlace(best, isOnOtherRank) && !anyPlace(spread, isOnOtherRank)) {
    constexpr double firstMessages = 2e-3;
    Cluster alone = {{cluster.nodes.front()}, nullptr, false, cluster.usesAllGpus};
    if (Spread lesser = spreadPipeline(wide, alone); savingOver(lesser) < firstMessages)
      best = std::move(lesser);
  }
  if (anyPlace(best, isOnOtherGpu)) {
    Cluster oneGpu = cluster;
    oneGpu.nodes.front().gpuSpeeds.resize(1);
    if (Spread lesser = spreadPipeline(wide, oneGpu);
        !spread::areWorthStarting(otherGpus, savingOver(lesser)))
      best = std::move(lesser);
  }
  // Among ranks that have their tables already, other turns cost nothing.
  constexpr double slightly = 0.98;
  bool staysAmongRanks = anyPlace(spread, isOnOtherRank) && anyPlace(best, isOnOtherRank) &&
                         keepsWholeActors(spread, best);
  if (!fits(spread, wide, cluster) ||
      periodOf(best) < (staysAmongRanks ? slightly : margin) * periodOf(spread))
    spread = std::move(best);
  if (!anyPlace(spread, isOnOtherRank) && !anyPlace(spread, isOnOtherGpu))
    return std::nullopt;
  for (Actor &actor : actors)
    actor.turns = spread.turns[actor.number];
  shares.clear();
  Staging staging = assignStages(wide, cluster, spread);
  if (anyPlace(spread, isOnOtherRank))
    allowForDelays(staging, wide, periodOf(spread));
  return staging;
}

bool Balance::update(Actors &actors, Buffers &buffers, Station *station, uint64_t iteration) {
  double start = secondsNow();
  Dataflow flow = describe(actors, buffers, station);
  std::optional<Staging> spreadStaging = spreadOut(actors, buffers, station, iteration, flow);
  Staging staging = spreadStaging ? std::move(*spreadStaging) : divideAtHome(flow, actors);
  // The slowest rank sets the pace. Planning may take a hundredth of the time.
  constexpr double shortestInterval = 0.2;
  nextLook.reset();
  if (spreadStaging && anyPlace(spread, isOnOtherRank))
    nextLook = start + std::max(shortestInterval, 100 * (secondsNow() - start));
  stageCount = staging.depth;
  for (Actor &actor : actors)
    actor.stage = staging.stages[actor.number];

  bool hasGrown = false;
  for (size_t buffer = 0; buffer < buffers.all().size(); ++buffer) {
    auto edge = std::ranges::find_if(flow.edges, [&](const Edge &each) {
      return each.isBuffer && each.name == buffers.all()[buffer].name;
    });
    if (edge == flow.edges.end())
      continue;
    size_t index = edge - flow.edges.begin();
    unsigned copies = settings().techniques.hidesTransfers ? staging.copies[index] : 1;
    // The program's own memory does for one, unless that has to be pinned.
    bool staysInPlace = copies == 1 && !(station && staging.touchesHost[index]);
    hasGrown = buffers.multiply(buffer, staysInPlace ? 0 : copies) || hasGrown;
  }
  return hasGrown;
}

void Balance::record(Actors &actors, const Buffers &buffers, Station *station,
                     double period) const {
  Dataflow flow = describe(actors, buffers, station);
  std::optional<PipelineRun> run;
  if (shares.size() == flow.actors.size())
    run = {shares, period};
  tasks::keepPlanFile(SIZE_MAX, [flow = std::move(flow), run] { return planFileText(flow, run); });
}

} // namespace memcuda::pipeline
