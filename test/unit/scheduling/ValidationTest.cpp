#include "tool/plan/Validation.h"

#include <gtest/gtest.h>

namespace memcuda::scheduling {
namespace {

/// A datum goes up for the first task, whose result comes back while the second runs.
class Validation : public testing::Test {
protected:
  std::string verdict() const { return findViolation(problem, schedule).value_or("valid"); }

  Problem problem{{{{1, 0}, {2, 1}}, {{0, 1, 1, 1}, {1, 0, 1, 1}}},
                  {{.costs = {{9}, {2}}, .inputs = {0}}, {.costs = {{9}, {3, 2}}, .after = {0}}},
                  {{.bytes = 3}, {.bytes = 5, .producer = 0, .destination = 0}}};
  Schedule schedule{{{1, 4, 6}, {1, 6, 9}}, {{0, 0, 0, 4}, {1, 1, 6, 12}}, 12};
};

TEST_F(Validation, AcceptsAGoodSchedule) { EXPECT_EQ(verdict(), "valid"); }

TEST_F(Validation, ChecksCosts) {
  problem.tasks[1].costs[1].seconds = never;
  EXPECT_EQ(verdict(), "task 1 does not last as long as it costs");
}

TEST_F(Validation, ChecksUnits) {
  problem.machine.processors[1].busyUntil = {6};
  EXPECT_EQ(verdict(), "valid");
  problem.machine.processors[1].busyUntil = {7};
  EXPECT_EQ(verdict(), "processor 1 has too few units");
}

TEST_F(Validation, ChecksPrecedence) {
  schedule.placements[1] = {1, 0, 3};
  EXPECT_EQ(verdict(), "task 1 starts before the end of task 0");
}

TEST_F(Validation, ChecksEarliestStarts) {
  problem.tasks[0].earliestStart = 5;
  EXPECT_EQ(verdict(), "task 0 starts before its earliest start");
}

TEST_F(Validation, ChecksInputs) {
  schedule.shipments[0] = {0, 0, 1, 5};
  EXPECT_EQ(verdict(), "task 0 starts without datum 0");
}

TEST_F(Validation, ChecksLinks) {
  problem.machine.links[1].busyUntil = 7;
  EXPECT_EQ(verdict(), "link 1 carries two things at once");
  problem.data[1].bytes = 6;
  EXPECT_EQ(verdict(), "datum 1 does not take its time on the link");
}

TEST_F(Validation, ChecksDepartures) {
  schedule.shipments[1] = {1, 1, 5, 11};
  EXPECT_EQ(verdict(), "datum 1 leaves a memory before it is there");
}

TEST_F(Validation, ChecksTheEnd) {
  schedule.makespan = 9;
  EXPECT_EQ(verdict(), "the makespan is not when the schedule ends");
  schedule.shipments.pop_back();
  EXPECT_EQ(verdict(), "datum 1 never reaches its destination");
}

} // namespace
} // namespace memcuda::scheduling
