#include "test/unit/scheduling/Clusters.h"

#include <gmock/gmock.h>

#include <set>

namespace memcuda::scheduling {
namespace {

using namespace clusters;
using testing::Each;
using testing::ElementsAre;

std::set<NodeIndex> nodesOf(const Spread &spread, uint64_t first = 0, uint64_t end = 10'000) {
  std::set<NodeIndex> nodes;
  for (ActorIndex actor = 1; actor + 1 < spread.turns.size(); ++actor)
    for (uint64_t iteration = first; iteration < end; ++iteration)
      nodes.insert(spread.placeOf(actor, iteration).node);
  return nodes;
}

double partAt(const Spread &spread, ActorIndex actor, Place place) {
  const std::vector<Place> &turns = spread.turns[actor];
  return static_cast<double>(std::ranges::count(turns, place)) / turns.size();
}

TEST(Spread, AStatelessBottleneckIsReplicated) {
  const Dataflow flow = chain({onCores(10)});
  const Spread spread = spreadPipeline(flow, alike(4));
  EXPECT_NEAR(loadsOf(flow, alike(4), spread).period(), 2.5 * ms, 0.1 * ms);
  for (uint64_t first = 0; first < 100; ++first)
    EXPECT_THAT(nodesOf(spread, first, first + 4), ElementsAre(0, 1, 2, 3));
}

TEST(Spread, StatefulActorsStayWholeButGoApart) {
  const Actor filter = stateful(onCores(10));
  const Dataflow flow = chain({filter, filter, filter});
  const Spread spread = spreadPipeline(flow, alike(8));
  EXPECT_THAT(spread.turns, Each(testing::SizeIs(1)));
  EXPECT_EQ(nodesOf(spread).size(), 3);
  EXPECT_NEAR(loadsOf(flow, alike(8), spread).period(), 10 * ms, 0.1 * ms);
}

TEST(Spread, ReplicasWorkAroundAStatefulActor) {
  const Dataflow flow = chain({onCores(10), stateful(onCores(4)), onCores(10)});
  EXPECT_NEAR(periodOf(flow, alike(4)), 6 * ms, 0.3 * ms);
}

TEST(Spread, AnActorThatStaysHomeHasTheFirstGpu) {
  Actor pinned = onGpu(10);
  pinned.staysHome = true;
  Cluster cluster = alike(3, 2);
  cluster.nodes[0].gpuSpeeds = {1, 5};
  cluster.usesAllNodes = cluster.usesAllGpus = true;
  EXPECT_THAT(spreadPipeline(chain({pinned, onGpu(10)}), cluster).turns[1],
              ElementsAre(Place{0, 0}));
}

TEST(Spread, UnlikeNodesGetWorkByTheirPower) {
  Cluster cluster = alike(3);
  cluster.nodes[1].cores = 8;
  cluster.nodes[2].cpuSpeed = 3;
  const Spread spread = spreadPipeline(chain({onCores(12)}), cluster);
  for (NodeIndex node = 0; node < 3; ++node)
    EXPECT_NEAR(partAt(spread, 1, {node}), (node + 1) / 6.0, 0.02);
}

TEST(Spread, UnlikeGpusGetWorkByTheirSpeed) {
  Cluster cluster = alike(1);
  cluster.nodes[0].gpuSpeeds = {1, 3};
  const Spread spread = spreadPipeline(chain({onGpu(4), onGpu(4)}, megabyte), cluster);
  EXPECT_NEAR(partAt(spread, 1, {0, 1}), 0.75, 0.02);
  EXPECT_EQ(spread.turns[1], spread.turns[2]);
}

TEST(Spread, EachNodeSplitsItsPartBetweenCoresAndGpu) {
  const Actor both = {.cpuSeconds = 24 * ms, .cpuWidth = 64, .gpuSeconds = 2 * ms};
  const Spread spread = spreadPipeline(chain({both}), alike(2, 1));
  for (NodeIndex node = 0; node < 2; ++node) {
    EXPECT_NEAR(partAt(spread, 1, {node}), 0.125, 0.02);
    EXPECT_NEAR(partAt(spread, 1, {node, 0}), 0.375, 0.02);
  }
}

TEST(Spread, AKernelFindsTheOnlyGpu) {
  Cluster cluster = alike(4);
  cluster.nodes[3].gpuSpeeds = {1};
  const Spread spread = spreadPipeline(chain({onGpu(0.001), onCores(0.001)}), cluster);
  EXPECT_THAT(spread.turns[1], ElementsAre(Place{3, 0}));
}

TEST(Spread, AnActorThatCanRunNowhereIsLeftAtHome) {
  const Dataflow flow = chain({onGpu(1), onCores(10)});
  const Spread spread = spreadPipeline(flow, alike(2));
  EXPECT_THAT(spread.turns[1], ElementsAre(Place{}));
  EXPECT_GE(assignStages(flow, alike(2), spread).depth, 4);
}

TEST(Spread, ASlowerNetworkGetsFewerNodes) {
  auto nodesFor = [](int64_t bytes) {
    return nodesOf(spreadPipeline(chain({onCores(12)}, bytes), alike(12))).size();
  };
  EXPECT_EQ(nodesFor(megabyte / 10), 12);
  EXPECT_EQ(nodesFor(4 * megabyte), 4);
  EXPECT_EQ(nodesFor(200 * megabyte), 1);
}

TEST(Spread, TinyActorsStayHome) {
  EXPECT_THAT(nodesOf(spreadPipeline(chain({onCores(0.002)}), alike(4))), ElementsAre(0));
}

TEST(Spread, AnActorThatShrinksTheDataStaysWithItsSource) {
  Dataflow flow = chain({onCores(0.5), onCores(20)});
  flow.edges[0].bytes = 100 * megabyte;
  const Spread spread = spreadPipeline(flow, alike(4));
  EXPECT_THAT(spread.turns[1], ElementsAre(Place{}));
  EXPECT_LT(loadsOf(flow, alike(4), spread).period(), 5.5 * ms);
}

TEST(Spread, ACycleIsNotCutForNothing) {
  Dataflow flow = chain({stateful(onCores(5)), stateful(onCores(5))});
  flow.edges.push_back({"state", 1000, 2, {1}});
  EXPECT_THAT(nodesOf(spreadPipeline(flow, alike(4))), ElementsAre(0));
}

TEST(Spread, GpusThatDoNotPayAreLeftAlone) {
  Dataflow flow = chain({onGpu(3)});
  flow.actors[0].cpuSeconds = 2 * ms;
  const Spread spread = spreadPipeline(flow, alike(1, 8));
  EXPECT_THAT(spread.turns[1], ElementsAre(Place{0, 0}, Place{0, 1}));
}

TEST(Spread, AllNodesGetEarlyTurnsOnRequest) {
  for (size_t count = 2; count <= 4; ++count) {
    Cluster cluster = alike(count);
    cluster.nodes.back().cpuSpeed = 0.01;
    cluster.usesAllNodes = true;
    const Spread spread = spreadPipeline(chain({onCores(0.001)}, 100 * megabyte), cluster);
    EXPECT_EQ(nodesOf(spread, 1, 1 + count).size(), count);
  }
}

TEST(Spread, StatefulActorsGoToOtherNodesFirstOnRequest) {
  Cluster cluster = alike(3);
  cluster.usesAllNodes = true;
  const Actor tiny = stateful(onCores(0.001));
  EXPECT_THAT(nodesOf(spreadPipeline(chain({tiny}), cluster)), ElementsAre(testing::Gt(0)));
  EXPECT_THAT(nodesOf(spreadPipeline(chain({tiny, tiny}), cluster)), ElementsAre(1, 2));
  EXPECT_THAT(nodesOf(spreadPipeline(chain({tiny, tiny, tiny}), cluster)), ElementsAre(0, 1, 2));
}

TEST(Spread, AllGpusGetEarlyTurnsOnRequest) {
  Cluster cluster = alike(2, 2);
  cluster.usesAllNodes = cluster.usesAllGpus = true;
  const Actor tiny = {.cpuSeconds = 1e-6, .gpuSeconds = 1e-4};
  const Spread spread = spreadPipeline(chain({tiny}), cluster);
  EXPECT_THAT(std::span(spread.turns[1]).first(4),
              testing::UnorderedElementsAre(Place{0, 0}, Place{0, 1}, Place{1, 0}, Place{1, 1}));

  cluster.nodes.resize(1);
  const Spread whole = spreadPipeline(chain({stateful(tiny), stateful(tiny)}), cluster);
  EXPECT_THAT(std::vector({whole.placeOf(1, 0).gpu, whole.placeOf(2, 0).gpu}), ElementsAre(0, 1));
}

TEST(Spread, HeavyWorkFillsHundredsOfNodes) {
  EXPECT_NEAR(periodOf(chain({onGpu(156), onGpu(100)}), alike(256, 1)), 1.03 * ms, 0.04 * ms);
}

void expectValid(const Dataflow &flow, const Cluster &cluster, const Spread &spread) {
  ASSERT_EQ(spread.turns.size(), flow.actors.size());
  for (size_t index = 0; index < flow.actors.size(); ++index) {
    const Actor &actor = flow.actors[index];
    ASSERT_FALSE(spread.turns[index].empty());
    EXPECT_TRUE(!actor.isStateful || spread.turns[index].size() == 1);
    for (Place place : spread.turns[index]) {
      ASSERT_LT(place.node, cluster.nodes.size());
      ASSERT_TRUE(!place.gpu || *place.gpu < cluster.nodes[place.node].gpuSpeeds.size());
      ASSERT_LT(place.gpu ? actor.gpuSeconds : actor.cpuSeconds, never);
      const bool isHome = place.node == 0 && place.gpu.value_or(0) == 0;
      ASSERT_TRUE(isHome || !(actor.staysHome || actor.isStage));
    }
  }
}

TEST(Spread, RandomPipelinesKeepTheRules) {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const Dataflow flow = randomFlow(dice, dice.between(1, 8));
    Cluster cluster = randomCluster(dice);
    cluster.usesAllNodes = dice.percent(25);
    cluster.usesAllGpus = dice.percent(25);
    const Spread spread = spreadPipeline(flow, cluster);
    expectValid(flow, cluster, spread);
    EXPECT_EQ(spreadPipeline(flow, cluster).turns, spread.turns);
    if (cluster.usesAllNodes)
      continue;
    const double period = loadsOf(flow, cluster, spread).period();
    cluster.nodes.resize(1);
    EXPECT_LE(period, periodOf(flow, cluster));
  }
}

} // namespace
} // namespace memcuda::scheduling
