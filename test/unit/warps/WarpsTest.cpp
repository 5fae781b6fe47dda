#include "test/unit/warps/Exhaustive.h"
#include "tool/plan/warps/BusyPeriods.h"
#include "tool/plan/warps/Table.h"

#include <gtest/gtest.h>

#include <array>
#include <limits>
#include <random>

namespace memcuda::warps {
namespace {

using scheduling::pessimisticCycles;
using scheduling::UnitLoad;

constexpr double ampleSeconds = 3600;
constexpr int64_t ampleEffort = std::numeric_limits<int64_t>::max();

/// The letters A, B, C... stand for the units in the order of their rates.
WarpProblem problemOf(int warps, std::string_view letters, std::vector<int> rates) {
  WarpProblem problem{warps, {}, std::move(rates)};
  for (char letter : letters)
    problem.instructions.push_back(letter - 'A');
  return problem;
}

std::string textOf(const WarpProblem &problem) {
  std::string text = std::to_string(problem.warps) + " warps of ";
  for (UnitKind kind : problem.instructions)
    text += static_cast<char>('A' + kind);
  return text + " at " + testing::PrintToString(problem.warpsPerCycle);
}

WarpProblem randomProblem(unsigned seed, int mostWarps, int mostInstructions) {
  std::mt19937 random(seed);
  auto upTo = [&](int most) { return static_cast<int>(1 + random() % most); };
  WarpProblem problem{upTo(mostWarps), {}, {}};
  for (int kinds = upTo(4); kinds > 0; --kinds)
    problem.warpsPerCycle.push_back(upTo(upTo(4)));
  for (int count = upTo(mostInstructions); count > 0; --count)
    problem.instructions.push_back(random() % problem.warpsPerCycle.size());
  return problem;
}

double boundFromCounts(const WarpProblem &problem) {
  std::vector<UnitLoad> loads(problem.warpsPerCycle.size());
  for (size_t kind = 0; kind < loads.size(); ++kind)
    loads[kind].warpsPerCycle = problem.warpsPerCycle[kind];
  for (UnitKind kind : problem.instructions)
    ++loads[kind].instructions;
  return pessimisticCycles(problem.warps, loads);
}

/// Checks all that needs no solver against the exhaustive search.
void expectOrderedEstimates(const WarpProblem &problem) {
  SCOPED_TRACE(textOf(problem));
  Exhaustive exhaustive(problem);
  int64_t truth = exhaustive.longest();
  EXPECT_LE(reachedCycles(problem), truth);

  int64_t looser = pessimisticCycles(problem);
  EXPECT_LE(looser, boundFromCounts(problem) + 1e-9);
  for (int64_t effort : {int64_t{0}, int64_t{10}, int64_t{100}, ampleEffort}) {
    Estimate hybrid = hybridCycles(problem, effort);
    EXPECT_LE(hybrid.cycles, looser) << "effort " << effort;
    EXPECT_GE(hybrid.cycles, truth) << "effort " << effort;
    EXPECT_TRUE(hybrid.isExact ? hybrid.cycles == truth : effort != ampleEffort);
    looser = hybrid.cycles;
  }

  for (double price : {0.0, 0.25, 0.625, 1.0}) {
    BusyPeriods periods(problem, price);
    for (const auto &[positions, remaining] : exhaustive.states())
      ASSERT_GE(periods.remainingCycles(positions), remaining)
          << "from " << testing::PrintToString(positions) << " at price " << price;
  }
}

TEST(Warps, ExhaustiveSearchAgreesWithSchedulesOnPaper) {
  EXPECT_EQ(Exhaustive(problemOf(1, "ABA", {1, 1})).longest(), 3);
  EXPECT_EQ(Exhaustive(problemOf(3, "AA", {1})).longest(), 6);
  EXPECT_EQ(Exhaustive(problemOf(3, "AB", {1, 1})).longest(), 4);
}

// Three warps share the unit for three cycles, and the fourth then runs alone.
TEST(Warps, NeitherGroupsOfWarpsNorPiecesOfTheStringAddUp) {
  EXPECT_EQ(hybridCycles(problemOf(4, "AA", {2})).cycles, 5);
  EXPECT_EQ(hybridCycles(problemOf(2, "AA", {2})).cycles, 2);
  EXPECT_EQ(hybridCycles(problemOf(4, "A", {2})).cycles, 2);
}

TEST(Warps, NoInstructionsTakeNoCycles) {
  WarpProblem problem = problemOf(3, "", {1});
  EXPECT_EQ(pessimisticCycles(problem), 0);
  EXPECT_EQ(hybridCycles(problem).cycles, 0);
  EXPECT_EQ(exactCycles(problem, ampleSeconds).cycles, 0);
  EXPECT_EQ(reachedCycles(problem), 0);
}

TEST(Warps, CountsTreatASlowUnitAsRepeatedInstructions) {
  std::array loads = {UnitLoad{1, 0.25}, UnitLoad{2, 2}};
  for (int warps : {1, 2, 5})
    EXPECT_DOUBLE_EQ(pessimisticCycles(warps, loads),
                     pessimisticCycles(problemOf(warps, "AAAABB", {1, 2})));
}

TEST(Warps, EstimatesAreOrderedForEveryShortString) {
  constexpr int length = 6;
  for (unsigned bits = 0; bits < 1U << length; ++bits) {
    std::string letters;
    for (int position = 0; position < length; ++position)
      letters += "AB"[bits >> position & 1];
    for (int warps = 2; warps <= 5; ++warps)
      for (auto [first, second] : {std::pair(1, 1), {1, 2}, {1, 4}, {2, 2}, {2, 3}})
        expectOrderedEstimates(problemOf(warps, letters, {first, second}));
  }
}

TEST(Warps, EstimatesAreOrderedForRandomProblems) {
  for (unsigned seed = 0; seed < 3000 && !HasFailure(); ++seed)
    expectOrderedEstimates(randomProblem(seed, 6, 8));
}

TEST(Warps, IntegerProgramAgreesWithExhaustiveSearch) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    WarpProblem problem = seed % 2 == 0 ? randomProblem(seed, 3, 6) : randomProblem(seed, 5, 3);
    Estimate exact = exactCycles(problem, ampleSeconds);
    EXPECT_TRUE(exact.isExact) << textOf(problem);
    EXPECT_EQ(exact.cycles, Exhaustive(problem).longest()) << textOf(problem);
  }
}

// Where each limit strikes depends on the machine, but the answer must be right wherever it does.
TEST(Warps, InterruptedSolverGivesABound) {
  for (unsigned seed = 0; seed < 8; ++seed) {
    WarpProblem problem = seededProblem(4, 6, seed);
    int64_t truth = Exhaustive(problem).longest();
    for (double seconds : {0.0, 1e-6, 0.001, 0.004, 0.016, 0.064}) {
      SCOPED_TRACE(textOf(problem) + " in " + std::to_string(seconds));
      Estimate estimate = exactCycles(problem, seconds);
      EXPECT_GE(estimate.cycles, truth);
      EXPECT_LE(estimate.cycles, estimate.isExact ? truth : pessimisticCycles(problem));
    }
  }
}

TEST(Warps, SolverDeclinesAHugeProgram) {
  WarpProblem problem = seededProblem(64, 400, 0);
  Estimate estimate = exactCycles(problem, ampleSeconds);
  EXPECT_FALSE(estimate.isExact);
  EXPECT_EQ(estimate.cycles, pessimisticCycles(problem));
}

// A schedule that exists stands in for the exact value, which can only make the gap look wider.
TEST(Warps, HybridClosesHalfOfTheGapAtEverySize) {
  for (auto [warps, instructions] : {std::pair(4, 5), {8, 12}, {48, 200}}) {
    int64_t gap = 0;
    int64_t closed = 0;
    for (unsigned seed = 0; seed < 8; ++seed) {
      WarpProblem problem = seededProblem(warps, instructions, seed);
      int64_t hybrid = hybridCycles(problem).cycles;
      int64_t reached = reachedCycles(problem);
      EXPECT_GE(hybrid, reached) << textOf(problem);
      gap += pessimisticCycles(problem) - reached;
      closed += pessimisticCycles(problem) - hybrid;
    }
    EXPECT_GT(2 * closed, gap) << warps << " warps";
  }
}

} // namespace
} // namespace memcuda::warps
