#include "runtime/scheduling/Algorithms.h"

#include "tool/plan/Optimum.h"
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

double optimumOf(const Problem &problem, const Schedule &known) {
  const std::optional<Schedule> optimum = findOptimum(problem, known, 10'000'000);
  EXPECT_TRUE(optimum);
  return checked(problem, optimum.value_or(known));
}

constexpr ProcessorIndex cpu = 0;
constexpr ProcessorIndex gpu = 1;

/// A byte takes a second on either link.
Problem onCpuAndGpu() { return {{{{1, 0}, {1, 1}}, {{0, 1, 0, 1}, {1, 0, 0, 1}}}}; }

DatumIndex add(Problem &problem, const Datum &datum) {
  problem.data.push_back(datum);
  return problem.data.size() - 1;
}

/// Returns its output.
DatumIndex addKernel(Problem &problem, double onCpu, double onGpu, DatumIndex input, Datum output) {
  output.producer = problem.tasks.size();
  problem.tasks.push_back({.costs = {{onCpu}, {onGpu}}, .inputs = {input}});
  return add(problem, output);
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

TEST(Scheduling, LongSchedulesStayValidWhenGapsAreForgotten) {
  for (unsigned seed = 0; seed < 4; ++seed) {
    const Problem problem = randomOnAnything(seed, 3000, 2);
    checked(problem, scheduleOnTwo(problem, 30'000));
  }
}

TEST(Scheduling, ListSchedulingKeepsGrahamsBound) {
  for (unsigned seed = 0; seed < 600; ++seed) {
    SCOPED_TRACE(seed);
    const unsigned processors = 2 + seed % 3;
    const double factor = (2 - 1.0 / processors) * rounding;
    const Problem small = randomOnIdentical(seed, 9, processors);
    const Schedule listed = scheduleByList(small);
    EXPECT_LE(checked(small, listed), factor * optimumOf(small, listed));
    const Problem large = randomOnIdentical(seed, 60, processors);
    EXPECT_LE(scheduleByList(large).makespan, factor * lowerBound(large));
  }
}

TEST(Scheduling, TwoProcessorsAverageWithinOnePercentOfTheOptimum) {
  constexpr unsigned problems = 120;
  double sum = 0;
  for (unsigned seed = 0; seed < problems; ++seed) {
    SCOPED_TRACE(seed);
    const Problem problem =
        randomOnCpuAndGpu(seed, 8, seed % 3 == 0 ? 1 : 4, seed % 3 == 0 ? 1 : 2);
    const Schedule schedule = scheduleOnTwo(problem, 20'000);
    sum += checked(problem, schedule) / optimumOf(problem, schedule);
  }
  EXPECT_LE(sum / problems, 1.01);
}

TEST(Scheduling, TheSameProblemGetsTheSameSchedule) {
  const Problem problem = randomOnCpuAndGpu(3, 50, 8, 4);
  EXPECT_EQ(scheduleOnTwo(problem, 5000).makespan, scheduleOnTwo(problem, 5000).makespan);
}

TEST(Scheduling, AChainMovesToTheGpuAlthoughItsFirstTaskLosesByIt) {
  Problem problem = onCpuAndGpu();
  DatumIndex state = add(problem, {10});
  for (int step = 0; step < 20; ++step)
    state = addKernel(problem, 4, 1, state, {10});
  problem.data[state].destination = 0;
  EXPECT_EQ(checked(problem, scheduleByEarliestFinish(problem)), 10 + 20 + 10);
}

TEST(Scheduling, ATableMovesToTheGpuForItsManyReaders) {
  Problem problem = onCpuAndGpu();
  const DatumIndex table = add(problem, {30});
  for (int reader = 0; reader < 10; ++reader)
    addKernel(problem, 25, 1, table, {});
  EXPECT_EQ(checked(problem, scheduleByEarliestFinish(problem)), 30 + 9);
}

TEST(Scheduling, ATaskStaysOnTheCpuIfItsResultIsSlowToComeBack) {
  Problem problem = onCpuAndGpu();
  addKernel(problem, 10, 1, add(problem, {1}), {.bytes = 20, .destination = 0});
  EXPECT_EQ(scheduleByEarliestFinish(problem).placements[0].processor, cpu);
  problem.data.back().destination.reset();
  EXPECT_EQ(scheduleByEarliestFinish(problem).placements[0].processor, gpu);
}

TEST(Scheduling, NarrowTasksShareAProcessorAroundWorkInFlight) {
  Problem problem{{{{4, 0, {3, 3}}}}};
  problem.tasks.assign(3, {.costs = {{3, 2}}});
  EXPECT_EQ(checked(problem, scheduleByList(problem)), 6);
  EXPECT_EQ(checked(problem, scheduleByEarliestFinish(problem)), 6);
  EXPECT_EQ(lowerBound(problem), 6);
}

TEST(Scheduling, SmallUploadsGoFirstAndSmallDownloadsLast) {
  Problem problem = onCpuAndGpu();
  for (const auto &[upload, download] : {std::pair(6, 1), std::pair(8, 8), std::pair(1, 6)})
    addKernel(problem, never, 10, add(problem, {upload}), {.bytes = download, .destination = 0});
  EXPECT_EQ(checked(problem, scheduleOnTwo(problem, 0)), 1 + 30 + 1);
}

TEST(Scheduling, TheCpuTakesTheTasksThatSuitItBest) {
  Problem problem = onCpuAndGpu();
  for (int task = 0; task < 40; ++task)
    addKernel(problem, task < 20 ? 8 : 3, task < 20 ? 3 : 2.9, add(problem, {}), {});
  EXPECT_EQ(checked(problem, scheduleOnTwo(problem, 0)), 60);
}

TEST(Optimum, BeatsTheLongestTaskFirst) {
  Problem problem{{std::vector<Processor>(3)}};
  for (const double seconds : {5, 5, 4, 4, 3, 3, 3})
    problem.tasks.push_back({std::vector<Cost>(3, {seconds})});
  const Schedule listed = scheduleByList(problem);
  EXPECT_EQ(listed.makespan, 11);
  EXPECT_EQ(optimumOf(problem, listed), 9);
  EXPECT_FALSE(findOptimum(problem, listed, 3));
}

TEST(Optimum, IsNeverBeatenOnAnyMachine) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    const Problem problem = randomOnAnything(seed, 1 + seed % 3, 2);
    EXPECT_LE(optimumOf(problem, scheduleByList(problem)),
              scheduleOnTwo(problem, 1000).makespan * rounding);
  }
  for (unsigned seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    const Problem problem = randomOnCpuAndGpu(seed, 6, 3, 2);
    EXPECT_LE(optimumOf(problem, scheduleByList(problem)),
              scheduleOnTwo(problem, 5000).makespan * rounding);
  }
}

} // namespace
} // namespace memcuda::scheduling
