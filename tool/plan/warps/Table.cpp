#include "tool/plan/warps/Table.h"

#include "runtime/support/Text.h"

#include <array>
#include <ctime>
#include <iomanip>
#include <ostream>
#include <random>
#include <sstream>

namespace memcuda::warps {
namespace {

constexpr unsigned problemsOfEachSize = 20;

struct Size {
  int warps = 0;
  int instructions = 0;
};

/// One way to estimate, on the problems of one size.
struct Results {
  std::vector<Estimate> estimates;
  int64_t cycles = 0;
  /// Of processor time, which other programs disturb less than the clock's.
  double seconds = 0;
};

struct Row {
  Results pessimistic;
  Results unsearched;
  Results hybrid;
  Results exact;
  bool isSolved = true;
  /// The sum of the longest schedules that are known to exist.
  int64_t longest = 0;
};

template <class Solve>
Results solveAll(const std::vector<WarpProblem> &problems, const Solve &solve) {
  Results results;
  results.estimates.reserve(problems.size());
  std::clock_t start = std::clock();
  for (const WarpProblem &problem : problems)
    results.cycles += results.estimates.emplace_back(solve(problem)).cycles;
  results.seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  return results;
}

Row measure(Size size, double solverSeconds, int64_t effort) {
  std::vector<WarpProblem> problems(problemsOfEachSize);
  for (unsigned seed = 0; seed < problemsOfEachSize; ++seed)
    problems[seed] = seededProblem(size.warps, size.instructions, seed);

  Row row;
  row.pessimistic = solveAll(problems, [](const WarpProblem &problem) {
    return Estimate{scheduling::pessimisticCycles(problem)};
  });
  row.unsearched =
      solveAll(problems, [](const WarpProblem &problem) { return hybridCycles(problem, 0); });
  row.hybrid =
      solveAll(problems, [&](const WarpProblem &problem) { return hybridCycles(problem, effort); });
  // Once the solver has failed to finish a problem, it is spared the others.
  row.exact = solveAll(problems, [&](const WarpProblem &problem) {
    Estimate exact = exactCycles(problem, row.isSolved ? solverSeconds : 0);
    row.isSolved = exact.isExact;
    return exact;
  });

  for (size_t index = 0; index < problems.size(); ++index) {
    Estimate best = (row.isSolved ? row.exact : row.hybrid).estimates[index];
    row.longest += best.isExact ? best.cycles : reachedCycles(problems[index]);
  }
  return row;
}

std::string percentText(int64_t part, int64_t whole) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(1) << 100.0 * part / whole << '%';
  return text.str();
}

void printRow(std::ostream &out, Size size, const Row &row) {
  auto meanTime = [](const Results &results) {
    return timeText(results.seconds / problemsOfEachSize);
  };
  int64_t gap = row.pessimistic.cycles - row.longest;
  out << "| " << size.warps << " x " << size.instructions;
  for (const Results &results : {row.pessimistic, row.unsearched, row.hybrid})
    out << " | +" << percentText(results.cycles - row.longest, row.longest) << " in "
        << meanTime(results);
  out << " | " << (row.isSolved ? meanTime(row.exact) : "unfinished") << " | "
      << (row.isSolved ? "" : "at least ")
      << percentText(row.pessimistic.cycles - row.hybrid.cycles, gap) << " |\n"
      << std::flush;
}

} // namespace

WarpProblem seededProblem(int warps, int instructions, unsigned seed) {
  const std::vector<std::vector<int>> multiprocessors = {{1, 1}, {1, 2}, {1, 4, 1}, {1, 2, 1, 1}};
  WarpProblem problem{warps, {}, multiprocessors[seed % multiprocessors.size()]};
  // The standard fixes this generator's numbers, but not those of its distributions.
  std::mt19937 random(seed);
  for (int count = 0; count < instructions; ++count)
    problem.instructions.push_back(random() % problem.warpsPerCycle.size());
  return problem;
}

void printTable(std::ostream &out, double solverSeconds, int64_t effort) {
  constexpr std::array<Size, 7> sizes = {
      {{2, 8}, {3, 6}, {4, 5}, {8, 12}, {16, 40}, {48, 200}, {64, 400}}};
  out << "| Warps x instructions | Pessimistic | Hybrid, no search | Hybrid | Exact | Gap closed "
         "|\n"
      << "|---|---|---|---|---|---|\n";
  for (Size size : sizes)
    printRow(out, size, measure(size, solverSeconds, effort));
}

} // namespace memcuda::warps
