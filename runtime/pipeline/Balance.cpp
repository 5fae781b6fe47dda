#include "runtime/pipeline/Balance.h"

#include "runtime/launch/Machine.h"
#include "runtime/pipeline/Edges.h"
#include "runtime/scheduling/PlanFile.h"
#include "runtime/tasks/Delegation.h"
#include "runtime/tasks/Placement.h"
#include "runtime/tasks/Recording.h"

#include <bit>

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

} // namespace

bool Balance::isDue(uint64_t iteration) const {
  // After 1, 4, 16, 64 and 256 iterations, and then regularly.
  bool isPowerOfFour = std::has_single_bit(iteration) && std::countr_zero(iteration) % 2 == 0;
  return isPowerOfFour || (iteration > 0 && iteration % steadyInterval == 0) || spreading.isDue();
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
  spreading.assign(task, actor.turns[iteration % actor.turns.size()]);
}

Staging Balance::divideAtHome(const Dataflow &flow, Actors &actors) {
  Shares best = partition(flow).refined;
  if (shares.size() != best.size() ||
      loadsOf(flow, best).cost() < worthAMove * loadsOf(flow, shares).cost())
    shares = std::move(best);
  for (Actor &actor : actors) {
    actor.cpuShare = shares[actor.number];
    actor.turns.clear();
  }
  return assignStages(flow, shares);
}

bool Balance::update(Actors &actors, Buffers &buffers, Station *station, uint64_t iteration) {
  Dataflow flow = describe(actors, buffers, station);
  std::optional<Staging> spreadStaging = spreading.update(
      actors, flow, [&] { return describe(actors, buffers, station, /*anyGpu=*/true); }, station,
      iteration);
  if (spreadStaging)
    shares.clear();
  Staging staging = spreadStaging ? std::move(*spreadStaging) : divideAtHome(flow, actors);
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
