#include "test/unit/scheduling/Clusters.h"

#include <gmock/gmock.h>

#include <set>

namespace memcuda::scheduling {
namespace {

using namespace clusters;
using testing::Each;
using testing::ElementsAre;

/// Each takes this long on four cores.
std::vector<Job> jobsOf(size_t count, double milliseconds) {
  return std::vector<Job>(count, {.cpuSeconds = 4 * milliseconds * ms, .cpuWidth = 64});
}

void link(std::vector<Job> &jobs, uint32_t from, uint32_t to, int64_t bytes) {
  jobs[to].inputs.push_back({from, bytes, from});
}

std::set<NodeIndex> nodesOf(const std::vector<NodeIndex> &placed) {
  return {placed.begin(), placed.end()};
}

TEST(SpreadJobs, IndependentJobsGoByPower) {
  Cluster cluster = alike(2);
  cluster.nodes[1].cpuSpeed = 3;
  EXPECT_NEAR(std::ranges::count(spreadJobs(jobsOf(100, 10), cluster, {}), 1), 75, 1);
}

TEST(SpreadJobs, JobsTooSmallForAMessageStayHome) {
  EXPECT_THAT(spreadJobs(jobsOf(16, 0.002), alike(4), {}), Each(0));
  std::vector<Job> jobs = jobsOf(16, 1);
  for (Job &job : jobs)
    job.resultBytes = 100 * megabyte;
  EXPECT_THAT(spreadJobs(jobs, alike(4), {}), Each(0));
}

TEST(SpreadJobs, NarrowJobsShareOneNode) {
  const std::vector<Job> jobs(4, {.cpuSeconds = 10 * ms});
  EXPECT_THAT(spreadJobs(jobs, alike(4), {}), Each(0));
}

TEST(SpreadJobs, AChainIsNotCut) {
  std::vector<Job> jobs = jobsOf(40, 10);
  for (uint32_t job = 1; job < jobs.size(); ++job)
    link(jobs, job - 1, job, 1000);
  EXPECT_THAT(spreadJobs(jobs, alike(4), {}), Each(0));
}

TEST(SpreadJobs, EachChainHasANode) {
  std::vector<Job> jobs = jobsOf(40, 10);
  for (uint32_t job = 0; job < jobs.size(); ++job)
    if (job % 10 != 0)
      link(jobs, job - 1, job, 5 * megabyte);
  const std::vector<NodeIndex> placed = spreadJobs(jobs, alike(4), {});
  EXPECT_EQ(nodesOf(placed).size(), 4);
  for (uint32_t job = 0; job < jobs.size(); ++job)
    EXPECT_EQ(placed[job], placed[job - job % 10]);
}

TEST(SpreadJobs, AJobGoesToItsData) {
  std::vector<Job> jobs = jobsOf(1, 1);
  jobs[0].inputs = {{.bytes = 100 * megabyte, .holders = {3}}};
  EXPECT_THAT(spreadJobs(jobs, alike(4), {}), ElementsAre(3));
}

TEST(SpreadJobs, ASharedInputIsSentOnce) {
  std::vector<Job> jobs = jobsOf(100, 1);
  for (Job &job : jobs)
    job.inputs = {{.bytes = 10 * megabyte, .holders = {0}}};
  EXPECT_NEAR(std::ranges::count(spreadJobs(jobs, alike(2), {}), 1), 45, 2);
}

TEST(SpreadJobs, ABusyNodeIsPassedOver) {
  EXPECT_THAT(spreadJobs(jobsOf(2, 1), alike(3), std::vector{1.0, 1.0, 0.0}), Each(2));
}

TEST(SpreadJobs, OtherNodesComeFirstOnRequest) {
  Cluster cluster = alike(3);
  cluster.usesAllNodes = true;
  EXPECT_THAT(spreadJobs(jobsOf(1, 0.001), cluster, {}), ElementsAre(1));
  EXPECT_THAT(nodesOf(spreadJobs(jobsOf(2, 0.001), cluster, {})), ElementsAre(1, 2));
  EXPECT_THAT(nodesOf(spreadJobs(jobsOf(3, 0.001), cluster, {})), ElementsAre(0, 1, 2));
}

TEST(SpreadJobs, RandomGraphsKeepTheRules) {
  for (uint64_t seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    Cluster cluster = randomCluster(dice);
    cluster.usesAllNodes = dice.percent(30);
    std::vector<Job> jobs(dice.between(1, 60));
    size_t portable = 0;
    for (uint32_t index = 0; index < jobs.size(); ++index) {
      Job &job = jobs[index];
      (dice.percent(70) ? job.cpuSeconds : job.gpuSeconds) = between(dice, 1e-6, 0.1);
      job.staysHome = dice.percent(10);
      job.resultBytes = dice.below(megabyte);
      portable += job.cpuSeconds < never && !job.staysHome ? 1 : 0;
      while (index > 0 && dice.percent(50))
        link(jobs, dice.below(index), index, megabyte);
    }
    const std::vector<NodeIndex> placed = spreadJobs(jobs, cluster, {});
    ASSERT_EQ(placed.size(), jobs.size());
    for (size_t job = 0; job < jobs.size(); ++job) {
      ASSERT_LT(placed[job], jobs[job].staysHome ? 1 : cluster.nodes.size());
      EXPECT_TRUE(jobs[job].cpuSeconds < never || !cluster.nodes[placed[job]].gpuSpeeds.empty());
    }
    const size_t least = cluster.usesAllNodes ? std::min(portable, cluster.nodes.size()) : 1;
    EXPECT_GE(nodesOf(placed).size(), least);
  }
}

} // namespace
} // namespace memcuda::scheduling
