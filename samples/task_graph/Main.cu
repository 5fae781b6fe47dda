// Runs sixteen independent jobs as one task graph. MEMCUDA_STATS=- shows where each kernel went,
// and MEMCUDA_PLAN=plan.json records the graph for memcuda-plan.
#include "Jobs.h"

#include <cmath>
#include <cstdio>

int main() {
  const std::vector<Job> jobs =
      makeJobs({Kind::Image, Kind::Matrix, Kind::Springs, Kind::Vectors}, 16, /*shrink=*/8);
  size_t count = elementsOf(jobs);
  std::vector<float> first(count), second(count), ping(count), pong(count), result(count);
  fillInputs(jobs, first.data(), second.data());
  Pools pools = {first.data(), second.data(), ping.data(), pong.data(), result.data()};

#pragma memcuda data scratch(ping, pong)
#pragma memcuda tasks
  for (const Job &job : jobs)
    runJob(job, pools, Annotated());

  std::vector<float> expected(count);
  pools.result = expected.data();
  for (const Job &job : jobs)
    runJob(job, pools, Annotated());

  int wrong = 0;
  for (size_t i = 0; i < count; ++i)
    wrong += !(std::abs(result[i] - expected[i]) < 1e-3f);
  std::printf("Ran %zu tasks: %d elements differ from one launch after another.\n",
              jobs.size() * launchesPerJob, wrong);
  return wrong != 0;
}
