#include "runtime/scheduling/PlanFile.h"

#include "runtime/scheduling/Algorithms.h"
#include "tool/plan/JsonFile.h"
#include "tool/plan/PlanReader.h"
#include "tool/plan/RandomProblems.h"
#include "tool/plan/Validation.h"

#include <gmock/gmock.h>

namespace memcuda::plan {
namespace {

using namespace scheduling;
using testing::ElementsAre;
using testing::StartsWith;

Plan planFrom(std::string text) { return readPlan({"p", std::move(text)}); }

std::string errorOf(const std::string &text) {
  try {
    planFrom(text);
  } catch (const InputError &error) {
    return error.what();
  }
  return "no error";
}

/// The members stand on line 2.
std::string planWith(const std::string &members) { return "{\"version\": 1,\n" + members + "}"; }

/// The tasks stand on line 3.
std::string planOfTasks(const std::string &tasks) {
  return planWith("\"processors\": 2, \"tasks\": [\n" + tasks + "]");
}

TEST(PlanFile, AProblemAndItsRunSurviveTheRoundTrip) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    const Problem problem = randomOnAnything(seed, seed % 20, 1 + seed % 3);
    const Schedule schedule = scheduleByEarliestFinish(problem);
    const std::string text = planFileText(problem, {}, schedule);
    const Plan plan = planFrom(text);
    EXPECT_EQ(planFileText(plan.problem, plan.names, plan.recorded), text);
    EXPECT_EQ(findViolation(plan.problem, schedule), std::nullopt);
    EXPECT_EQ(findViolation(problem, scheduleByList(plan.problem)), std::nullopt);
  }
}

TEST(PlanFile, NamesBecomeUniqueAndValid) {
  const Names names{.tasks = {"k", "k #2", "k", "", "\"\xff\"", "\"\xfe\""}};
  EXPECT_THAT(planFrom(planFileText(randomOnIdentical(0, 6, 1), names)).names.tasks,
              ElementsAre("k", "k #2", "k #3", "task 3", "\"\uFFFD\"", "\"\uFFFD\" #2"));
}

TEST(PlanFile, TasksMayComeInAnyOrder) {
  const Plan plan = planFrom(planOfTasks(R"(
    {"name": "c", "cost": "2.5 ms", "after": ["a", {"task": "b", "bytes": "2 KiB"}]},
    {"name": "b", "cost": {"p1": 3}, "after": ["a"]},
    {"name": "a", "cost": 1})"));
  EXPECT_THAT(plan.names.tasks, ElementsAre("a", "b", "c"));
  EXPECT_THAT(plan.problem.tasks[2].after, ElementsAre(0));
  EXPECT_EQ(plan.problem.tasks[2].costs[1].seconds, 2.5e-3);
  EXPECT_EQ(plan.problem.tasks[1].costs[0].seconds, never);
  EXPECT_EQ(plan.problem.data[0].producer, 1U);
  EXPECT_EQ(plan.problem.data[0].bytes, 2048);
}

TEST(PlanFile, MistakesInTasksAreNamedWithTheirPlace) {
  const auto expect = [](const std::string &tasks, const std::string &error) {
    EXPECT_THAT(errorOf(planOfTasks(tasks)), StartsWith(error));
  };
  expect(R"(3)", "p:3:1: error: an item of 'tasks' must be an object, not a number");
  expect(R"({"cost": 1})", "p:3:1: error: this task has no 'name'");
  expect(R"({"name": ""})", "p:3:10: error: 'name' is empty");
  expect(R"({"name": "a"})", "p:3:1: error: task 'a': 'cost' is missing");
  expect(R"({"name": "é", "cost": {}})", "p:3:23: error: task 'é': 'cost' names no processor");
  expect(R"({"name": "a", "cost": "1 h"})", "p:3:23: error: task 'a': 'cost' must be a time");
  expect(R"({"name": "a", "cost": "nan s"})", "p:3:23: error: task 'a': 'cost' must be a time");
  expect(R"({"name": "a", "cost": 1e300})", "p:3:23: error: task 'a': 'cost' is too large");
  expect(R"({"name": "a", "cost": 1e999})", "p:3:23: error: this is not JSON: number overflow");
  expect(R"({"name": "a", "cost": 1, "cost": 2})", "p:3:26: error: the key 'cost' is given twice");
  expect(R"({"name": "a", "cost": {"p2": 1}})", "p:3:24: error: task 'a': unknown processor 'p2'");
  expect(R"({"name": "a", "cost": 1, "units": {"p0": 2}})",
         "p:3:42: error: task 'a': 'units' for 'p0' must be a whole number from 1 to 1");
  expect(R"({"name": "a", "cost": 1, "inputs": ["x"]})", "p:3:37: error: task 'a': unknown datum");
  expect(R"({"name": "a", "cost": 1, "after": ["a"]})",
         "p:3:36: error: task 'a': there is a cycle: 'a' after 'a'");
}

TEST(PlanFile, OtherMistakesAreNamedWithTheirPlace) {
  const auto expect = [](const std::string &members, const std::string &error) {
    EXPECT_THAT(errorOf(planWith(members)), StartsWith(error));
  };
  expect(R"("tasks": [])", "p:1:1: error: 'processors' must list or count from 1");
  expect(R"("processors": 1)", "p:1:1: error: 'tasks' is missing");
  expect(R"("processors": 1.5)", "p:2:15: error: 'processors' must be a whole number");
  expect(R"("processors": [{"name": "a", "busyUntil": [1, 2]}])",
         "p:2:43: error: processor 'a': 'busyUntil' has more times");
  expect(R"("processors": [{"name": "a"}, {"name": "b", "memory": "m"}])",
         "p:2:55: error: processor 'b': there is no link from 'host' to 'm'");
  expect(R"("processors": 1, "links": [{"from": "host", "to": "m"}])",
         "p:2:51: error: unknown memory 'm'");
  expect(R"("processors": 1, "links": [{"between": ["host"]}])",
         "p:2:40: error: 'between' takes two memories");
  expect(R"("processors": 1, "tasks": [], "data": [{"name": "d", "bytes": -1}])",
         "p:2:63: error: datum 'd': 'bytes' is negative");
  expect(R"("processors": 1, "tasks": [{"name": "a", "cost": 1}], "recorded": [])",
         "p:2:67: error: 'recorded' lacks task 'a'");
  expect("\"tasks\": " + std::string(100'000, '['), "p:2:41: error: this is nested too deeply");
}

TEST(PlanFile, ALongCycleIsNamedInShort) {
  constexpr int length = 20'000;
  std::string tasks;
  for (int task = 0; task < length; ++task)
    tasks += std::string(task == 0 ? "" : ",") + R"({"cost": 1, "name": ")" + std::to_string(task) +
             R"(", "after": [")" + std::to_string((task + 1) % length) + "\"]}";
  EXPECT_THAT(errorOf(planOfTasks(tasks)), testing::EndsWith("'9' after 19989 more after '19999'"));
}

TEST(PlanFile, EveryCutOfAFileIsAnError) {
  const std::string text = planFileText(randomOnAnything(1, 2, 2), {});
  for (size_t length = 0; length < text.rfind('}'); ++length)
    EXPECT_THAT(errorOf(text.substr(0, length)), testing::HasSubstr(": error: this is not JSON"));
}

} // namespace
} // namespace memcuda::plan
