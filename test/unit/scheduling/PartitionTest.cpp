#include "runtime/scheduling/Dice.h"
#include "tool/plan/PipelineReader.h"

#include <gmock/gmock.h>

#include <cmath>

namespace memcuda::scheduling {
namespace {

using testing::ElementsAre;

constexpr double ms = 1e-3;
constexpr int64_t megabyte = 1'000'000;

Actor kernel(double cpuMs, double gpuMs) {
  return {.cpuSeconds = cpuMs * ms, .cpuWidth = 64, .gpuSeconds = gpuMs * ms};
}

/// Between a source and a sink, on four cores and a link that moves a megabyte in a millisecond.
Dataflow chain(std::vector<Actor> kernels, int64_t bytes) {
  const Actor stage = {.isStage = true, .isStateful = true, .cpuSeconds = 0.01 * ms};
  Dataflow flow = {{4, 1e9}, std::move(kernels)};
  flow.actors.insert(flow.actors.begin(), stage);
  flow.actors.push_back(stage);
  for (ActorIndex actor = 0; actor + 1 < flow.actors.size(); ++actor)
    flow.edges.push_back({"edge " + std::to_string(actor), bytes, actor, {actor + 1}, true});
  return flow;
}

TEST(Partition, EachActorStartsWhereItIsFastest) {
  Actor serial = kernel(1, 2);
  serial.cpuWidth = 1;
  EXPECT_THAT(partition(chain({kernel(40, 1), serial}, 8)).suited, ElementsAre(1, 0, 1, 1));
}

TEST(Partition, AnActorWithoutStateIsSplit) {
  EXPECT_THAT(partition(chain({kernel(24, 2)}, 8)).refined, ElementsAre(1, 0.25, 1));
}

TEST(Partition, AnActorWithStateIsNot) {
  Actor filter = kernel(24, 2);
  filter.isStateful = true;
  EXPECT_THAT(partition(chain({filter}, 8)).refined, ElementsAre(1, 0, 1));
}

TEST(Partition, AHeavyEdgeIsNotCutForBalance) {
  Dataflow flow = chain({kernel(400, 1), kernel(2, 1), kernel(400, 1)}, 8);
  flow.edges[1].bytes = flow.edges[2].bytes = 100 * megabyte;
  const Partition steps = partition(flow);
  EXPECT_GT(steps.balanced[2], 0);
  EXPECT_THAT(steps.refined, ElementsAre(1, 0, 0, 0, 1));
}

TEST(Partition, LightWorkOnLargeFramesStaysHome) {
  const Dataflow flow = chain({kernel(2, 0.1), kernel(2, 0.1)}, 50 * megabyte);
  EXPECT_EQ(partition(flow).refined, allOnCpu(flow));
}

Dataflow randomFlow(uint64_t seed) {
  Dice dice(seed);
  auto spread = [&](double least, double ratio) {
    return least * std::pow(ratio, dice.fraction());
  };
  std::vector<Actor> kernels(4);
  for (Actor &actor : kernels) {
    actor = kernel(spread(0.2, 100), dice.below(8) == 0 ? never : spread(0.1, 20));
    actor.isStateful = dice.below(4) == 0;
  }
  Dataflow flow = chain(std::move(kernels), 0);
  for (Edge &edge : flow.edges)
    edge.bytes = std::llround(spread(1e4, 300));
  flow.edges[dice.below(3)].to.push_back(4);
  return flow;
}

double leastCost(const Dataflow &flow, Shares &shares, size_t first) {
  if (first == shares.size())
    return loadsOf(flow, shares).cost();
  double least = never;
  const unsigned stride = flow.actors[first].isStateful ? shareSteps : 1;
  for (unsigned step = 0; step <= shareSteps; step += stride) {
    shares[first] = static_cast<double>(step) / shareSteps;
    least = std::min(least, leastCost(flow, shares, first + 1));
  }
  return least;
}

TEST(Partition, ComesCloseToTheOptimum) {
  constexpr uint64_t flows = 100;
  double total = 0;
  for (uint64_t seed = 0; seed < flows; ++seed) {
    const Dataflow flow = randomFlow(seed);
    Shares shares = partition(flow).refined;
    const double cost = loadsOf(flow, shares).cost();
    EXPECT_LE(cost, loadsOf(flow, allOnGpu(flow)).cost()) << seed;
    EXPECT_LE(cost, 1.03 * loadsOf(flow, allOnCpu(flow)).cost()) << seed;
    total += cost / leastCost(flow, shares, 0);
  }
  EXPECT_LT(total / flows, 1.03);
}

TEST(Staging, TransfersTakeStagesAndBuffersLastThatLong) {
  const Dataflow flow = chain({kernel(40, 1), kernel(40, 1)}, 8);
  const Staging staging = assignStages(flow, {1, 0, 0, 1});
  EXPECT_THAT(staging.stages, ElementsAre(0, 2, 2, 4));
  EXPECT_THAT(staging.copies, ElementsAre(3, 1, 3));
  EXPECT_THAT(staging.touchesHost, ElementsAre(true, false, true));
  EXPECT_EQ(staging.depth, 5U);
}

TEST(Staging, ABufferWaitsForItsLastReader) {
  Dataflow flow = chain({kernel(40, 1)}, 8);
  flow.edges[0].to.push_back(2);
  EXPECT_THAT(assignStages(flow, {1, 0, 1}).copies, ElementsAre(5, 3));
}

TEST(Staging, NarrowKernelsOverlapOnlyIfTheySetThePace) {
  Actor narrow = kernel(40, 1);
  narrow.gpuShare = 0.1;
  EXPECT_THAT(assignStages(chain({narrow, narrow}, 8), {1, 0, 0, 1}).stages,
              ElementsAre(0, 2, 3, 5));
  EXPECT_THAT(assignStages(chain({narrow, narrow}, 5 * megabyte), {1, 0, 0, 1}).stages,
              ElementsAre(0, 2, 2, 4));
}

TEST(PipelineFile, ReadsWhatWasWritten) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    const Dataflow flow = randomFlow(seed);
    const std::string text = planFileText(flow, PipelineRun{partition(flow).refined, 0.002});
    const plan::PipelinePlan read = plan::readPipeline({"p", text});
    EXPECT_EQ(planFileText(read.flow, read.recorded), text);
  }
}

TEST(PipelineFile, SaysThatAnActorStaysHomeOnlyIfItDoes) {
  Dataflow flow = chain({kernel(1, 1), kernel(1, 1)}, 8);
  EXPECT_THAT(planFileText(flow, std::nullopt), testing::Not(testing::HasSubstr("staysHome")));
  flow.actors[2].staysHome = true;
  const Dataflow read = plan::readPipeline({"p", planFileText(flow, std::nullopt)}).flow;
  EXPECT_FALSE(read.actors[1].staysHome);
  EXPECT_TRUE(read.actors[2].staysHome);
}

} // namespace
} // namespace memcuda::scheduling
