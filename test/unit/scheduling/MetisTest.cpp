#include "runtime/cluster/Metis.h"

#include "test/unit/scheduling/Clusters.h"

#include <gmock/gmock.h>

#include <csignal>
#include <cstdlib>
#include <thread>

namespace memcuda::cluster {
namespace {

using namespace scheduling;
using namespace scheduling::clusters;

class Metis : public testing::Test {
  void SetUp() override {
    if (!hasMetis())
      GTEST_SKIP() << "libmetis.so.5 is not installed";
  }
};

WeightedGraph path(uint32_t vertices, double weight, double bytes) {
  WeightedGraph graph = {std::vector(vertices, weight)};
  for (uint32_t vertex = 1; vertex < vertices; ++vertex)
    graph.arcs.push_back({vertex - 1, vertex, bytes});
  return graph;
}

TEST_F(Metis, CutsTheLightEdgesOfARingAtAnyScale) {
  for (double scale : {1e-9, 1.0, 1e15}) {
    WeightedGraph graph = path(200, scale, 100 * scale);
    graph.arcs.push_back({199, 0, 100 * scale});
    graph.arcs[30].bytes = graph.arcs[130].bytes = scale;
    const std::vector<NodeIndex> parts = cutWithMetis(graph, std::vector{1.0, 1.0});
    ASSERT_EQ(parts.size(), 200);
    for (size_t vertex = 0; vertex < parts.size(); ++vertex)
      EXPECT_EQ(parts[vertex] == parts[0], vertex <= 30 || vertex > 130) << vertex;
  }
}

TEST_F(Metis, PartsFollowThePowers) {
  const std::vector<NodeIndex> parts = cutWithMetis(path(600, 1, 1), std::vector{1.0, 2.0, 3.0});
  for (NodeIndex part = 0; part < 3; ++part)
    EXPECT_NEAR(std::ranges::count(parts, part), 100 * (part + 1), 12);
}

TEST_F(Metis, RefusesMorePartsThanVertices) {
  EXPECT_THAT(cutWithMetis(path(3, 1, 1), std::vector(4, 1.0)), testing::IsEmpty());
}

TEST_F(Metis, IsQuietAndRepeatableOnAwkwardGraphs) {
  testing::internal::CaptureStdout();
  for (uint64_t seed = 0; seed < 300; ++seed) {
    Dice dice(seed);
    auto amount = [&] { return dice.percent(20) ? 0 : between(dice, 1e-9, 1e9); };
    WeightedGraph graph = {std::vector<double>(dice.between(1, 40))};
    const uint32_t vertices = graph.weights.size();
    std::ranges::generate(graph.weights, amount);
    for (uint32_t arc = dice.below(3 * vertices); arc > 0; --arc)
      graph.arcs.push_back({dice.below(vertices), dice.below(vertices), amount()});
    std::vector<double> powers(dice.between(1, vertices));
    std::ranges::generate(powers, [&] { return dice.percent(10) ? 0 : between(dice, 1, 100); });
    const std::vector<NodeIndex> parts = cutWithMetis(graph, powers);
    EXPECT_EQ(parts.size(), vertices);
    EXPECT_THAT(parts, testing::Each(testing::Lt(powers.size())));
    EXPECT_EQ(cutWithMetis(graph, powers), parts);
  }
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "");
}

TEST_F(Metis, LeavesTheProgramsRandomNumbersAloneMeanwhile) {
  auto draw = [](int count) {
    std::srand(7);
    int64_t sum = 0;
    for (int index = 0; index < count; ++index)
      sum += std::rand();
    return sum;
  };
  constexpr int count = 2'000'000;
  const int64_t expected = draw(count);
  const std::jthread cutter([](const std::stop_token &token) {
    while (!token.stop_requested())
      cutWithMetis(path(100, 1, 1), std::vector(4, 1.0));
  });
  EXPECT_EQ(draw(count), expected);
}

TEST_F(Metis, LeavesTheProgramsSignalHandlersAlone) {
  struct sigaction own = {};
  own.sa_sigaction = [](int, siginfo_t *, void *) {};
  own.sa_flags = SA_SIGINFO;
  struct sigaction original = {};
  sigaction(SIGTERM, &own, &original);
  cutWithMetis(path(100, 1, 1), std::vector(2, 1.0));
  struct sigaction after = {};
  sigaction(SIGTERM, &original, &after);
  EXPECT_EQ(after.sa_sigaction, own.sa_sigaction);
  EXPECT_EQ(after.sa_flags & (SA_SIGINFO | SA_RESETHAND), SA_SIGINFO);
}

TEST_F(Metis, DividesAStencilIntoBands) {
  constexpr uint32_t width = 32;
  std::vector<Job> jobs(8 * width, {.cpuSeconds = 4 * ms, .cpuWidth = 64});
  for (uint32_t job = width; job < jobs.size(); ++job)
    for (uint32_t source = job - width - (job % width > 0 ? 1 : 0);
         source <= job - width + (job % width + 1 < width ? 1 : 0); ++source)
      jobs[job].inputs.push_back({source, 3 * megabyte, source});
  const std::vector<NodeIndex> placed = spreadJobs(jobs, alike(4), {});
  int crossings = 0;
  for (size_t job = 0; job < jobs.size(); ++job)
    for (const Job::Input &input : jobs[job].inputs)
      crossings += placed[job] != placed[*input.producer] ? 1 : 0;
  EXPECT_LT(crossings, 80);
  for (NodeIndex node = 0; node < 4; ++node)
    EXPECT_NEAR(std::ranges::count(placed, node), 64, 6);
}

} // namespace
} // namespace memcuda::cluster
