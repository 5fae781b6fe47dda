#include "runtime/scheduling/Overheads.h"
#include "test/unit/scheduling/ClusterSimulation.h"
#include "test/unit/scheduling/Clusters.h"

#include <gmock/gmock.h>

namespace memcuda::scheduling {
namespace {

using namespace clusters;
using testing::ElementsAre;

std::vector<Place> home() { return {Place{}}; }

TEST(ClusterLoads, ANodeGetsAnEdgeOnceForAllItsReaders) {
  Dataflow flow = chain({onCores(1), onGpu(1)}, megabyte);
  flow.edges[0].to.push_back(2);
  const ClusterLoads loads = loadsOf(flow, alike(2, 1), {{home(), {{1}}, {{1, 0}}, home()}});
  EXPECT_DOUBLE_EQ(loads.nodes[0].sending, 1 * ms);
  EXPECT_DOUBLE_EQ(loads.nodes[1].receiving, 1 * ms);
  EXPECT_DOUBLE_EQ(loads.nodes[1].own.up, 2 * megabyte / 25e9);
  EXPECT_DOUBLE_EQ(loads.directing, 2 * perRemoteLaunch + 2 * perMessage);
}

TEST(ClusterLoads, DataGoStraightFromWriterToReader) {
  Dataflow flow = chain({onCores(1), onCores(1)}, 0);
  flow.edges[1].bytes = 3 * megabyte;
  const ClusterLoads loads = loadsOf(flow, alike(3), {{home(), {{1}}, {{1}, {2}, {2}}, home()}});
  EXPECT_DOUBLE_EQ(loads.nodes[1].sending, 2 * ms);
  EXPECT_DOUBLE_EQ(loads.nodes[2].receiving, 2 * ms);
  EXPECT_EQ(loads.nodes[0].sending + loads.nodes[0].receiving, 0);
}

TEST(ClusterLoads, TwoGpusOfANodeUseTheirLinksOnce) {
  Dataflow flow = chain({onGpu(1), onGpu(1)}, 0);
  flow.edges[1].bytes = 25 * megabyte;
  const Spread spread = {{home(), {{0, 0}}, {{0, 1}}, home()}};
  const Loads loads = loadsOf(flow, alike(1, 2), spread).nodes[0].own;
  EXPECT_DOUBLE_EQ(loads.up, 1 * ms);
  EXPECT_DOUBLE_EQ(loads.down, 1 * ms);
  EXPECT_THAT(assignStages(flow, alike(1, 2), spread).touchesHost, ElementsAre(true, false, true));
}

TEST(ClusterLoads, ACycleWaitsForItsMessages) {
  Dataflow flow = chain({stateful(onCores(2)), stateful(onCores(3))}, 0);
  flow.edges[1].bytes = megabyte;
  flow.edges.push_back({"state", megabyte, 2, {1}});
  const Spread spread = {{home(), {{1}}, {{2}}, home()}};
  const double period = loadsOf(flow, alike(3), spread).period();
  EXPECT_DOUBLE_EQ(period, 7.1 * ms);
  EXPECT_NEAR(simulatePeriod(flow, alike(3), spread, assignStages(flow, alike(3), spread)), period,
              0.01 * ms);
}

TEST(ClusterStages, AMessageHasAStageOfItsOwn) {
  const Dataflow flow = chain({onGpu(1), onGpu(1), onGpu(1)});
  const Spread spread = {{home(), {{1, 0}}, {{1, 0}}, {{2, 0}}, home()}};
  const Staging staging = assignStages(flow, alike(3, 1), spread);
  EXPECT_THAT(staging.stages, ElementsAre(0, 3, 3, 7, 10));
  EXPECT_THAT(staging.touchesHost, ElementsAre(true, false, true, true));
  std::vector<unsigned> stages;
  for (const Message &message : messagesOf(flow, alike(3, 1), spread))
    stages.push_back(message.stage);
  EXPECT_THAT(stages, ElementsAre(1, 5, 9));
}

TEST(ClusterStages, OneGpuHasTheStagesOfOneMachine) {
  const Dataflow flow = chain({onGpu(1), onGpu(1), onCores(1)});
  const Staging expected = assignStages(flow, Shares{1, 0, 0, 1, 1});
  const Staging staging =
      assignStages(flow, alike(1, 1), {{home(), {{0, 0}}, {{0, 0}}, home(), home()}});
  EXPECT_EQ(staging.stages, expected.stages);
  EXPECT_EQ(staging.copies, expected.copies);
  EXPECT_EQ(staging.touchesHost, expected.touchesHost);
  EXPECT_EQ(staging.depth, expected.depth);
}

TEST(ClusterStages, ReplicasNeedTheirCopiesAndDepth) {
  const Dataflow flow = chain({onCores(16)}, megabyte);
  const Cluster cluster = alike(8);
  const Spread spread = spreadPipeline(flow, cluster);
  const Staging staging = assignStages(flow, cluster, spread);
  // The work takes 2 ms on each node, and each iteration has four ends of messages.
  const double messaging = coreSecondsOfMessages(4, 4 * megabyte) / 8 / cluster.nodes[0].cores;
  EXPECT_NEAR(simulatePeriod(flow, cluster, spread, staging), 2 * ms + messaging, 0.06 * ms);
  EXPECT_LE(staging.depth, 3 * 8);

  Staging shallow = staging;
  shallow.depth = 4;
  EXPECT_GT(simulatePeriod(flow, cluster, spread, shallow), 4 * ms);
  Staging tight = staging;
  tight.copies[0] = 4;
  EXPECT_GT(simulatePeriod(flow, cluster, spread, tight), 4 * ms);
}

TEST(ClusterLoads, PredictsASimulationOfRandomPipelines) {
  constexpr int seeds = 60;
  double errors = 0;
  int farOff = 0;
  for (uint64_t seed = 0; seed < seeds; ++seed) {
    Dice dice(seed);
    const Dataflow flow = randomFlow(dice, dice.between(1, 6));
    const Cluster cluster = randomCluster(dice);
    const Spread spread = spreadPipeline(flow, cluster);
    ClusterLoads loads = loadsOf(flow, cluster, spread);
    loads.directing = 0;
    for (ClusterLoads::OfNode &node : loads.nodes)
      node.own.dispatcher = 0;
    const double ratio =
        simulatePeriod(flow, cluster, spread, assignStages(flow, cluster, spread)) / loads.period();
    // The model leaves out queueing, which now and then counts for much.
    EXPECT_THAT(ratio, testing::AllOf(testing::Gt(0.9), testing::Lt(1.3))) << "seed " << seed;
    farOff += ratio > 1.2 ? 1 : 0;
    errors += std::abs(ratio - 1);
  }
  EXPECT_LT(errors / seeds, 0.03);
  EXPECT_LE(farOff, seeds / 20);
}

} // namespace
} // namespace memcuda::scheduling
