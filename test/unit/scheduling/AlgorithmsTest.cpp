#include "runtime/scheduling/Algorithms.h"

#include "tool/plan/RandomProblems.h"
#include "tool/plan/Validation.h"

#include <gtest/gtest.h>

namespace memcuda::scheduling {
namespace {

constexpr double rounding = 1 + 1e-9;

/// Returns the makespan.
double checked(const Problem &problem, const Schedule &schedule) {
  EXPECT_EQ(findViolation(problem, schedule).value_or(""), "");
  EXPECT_LE(lowerBound(problem), schedule.makespan * rounding);
  return schedule.makespan;
}

TEST(Scheduling, EveryScheduleIsValidOnAnyMachine) {
  for (unsigned seed = 0; seed < 1000; ++seed) {
    SCOPED_TRACE(seed);
    const Problem problem = randomOnAnything(seed, seed % 41, 1 + seed % 5);
    checked(problem, scheduleByList(problem));
    checked(problem, scheduleByEarliestFinish(problem));
  }
}

TEST(Scheduling, TwoProcessorsAreNeverWorseThanTheGeneralAlgorithms) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    const Problem problem = seed % 3 == 0 ? randomOnCpuAndGpu(seed, seed, 64, 16)
                                          : randomOnAnything(seed, seed % 41, 2);
    const double general = std::min(checked(problem, scheduleByList(problem)),
                                    checked(problem, scheduleByEarliestFinish(problem)));
    const double atOnce = checked(problem, scheduleOnTwo(problem, 0));
    EXPECT_LE(atOnce, general);
    EXPECT_LE(checked(problem, scheduleOnTwo(problem, 2000)), atOnce);
  }
}

} // namespace
} // namespace memcuda::scheduling
