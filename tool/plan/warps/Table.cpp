#include "tool/plan/warps/Table.h"

#include "runtime/support/Text.h"

#include <array>
#include <chrono>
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

/// Of one estimate, over the problems of one size.
struct Totals {
  int64_t cycles = 0;
  double seconds = 0;

  template <class Solve> Estimate add(const Solve &solve) {
    auto start = std::chrono::steady_clock::now();
    Estimate estimate = solve();
    seconds += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    cycles += estimate.cycles;
    return estimate;
  }
};

struct Row {
  Totals pessimistic;
  Totals unsearched;
  Totals hybrid;
  Totals exact;
  /// Once the solver has failed to finish a problem, it is spared the others.
  bool isSolved = true;
  /// The sum of the longest schedules that are known to exist.
  int64_t longest = 0;
};

Row measure(Size size, double solverSeconds, int64_t effort) {
  Row row;
  for (unsigned seed = 0; seed < problemsOfEachSize; ++seed) {
    WarpProblem problem = seededProblem(size.warps, size.instructions, seed);
    row.pessimistic.add([&] { return Estimate{scheduling::pessimisticCycles(problem)}; });
    row.unsearched.add([&] { return hybridCycles(problem, 0); });
    Estimate best = row.hybrid.add([&] { return hybridCycles(problem, effort); });
    if (row.isSolved) {
      Estimate exact = row.exact.add([&] { return exactCycles(problem, solverSeconds); });
      row.isSolved = exact.isExact;
      if (exact.isExact)
        best = exact;
    }
    row.longest += best.isExact ? best.cycles : reachedCycles(problem);
  }
  return row;
}

std::string percentText(int64_t part, int64_t whole) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(1) << 100.0 * part / whole << '%';
  return text.str();
}

void printRow(std::ostream &out, Size size, const Row &row) {
  auto meanTime = [](const Totals &totals) {
    return timeText(totals.seconds / problemsOfEachSize);
  };
  int64_t gap = row.pessimistic.cycles - row.longest;
  out << "| " << size.warps << " x " << size.instructions;
  for (const Totals &totals : {row.pessimistic, row.unsearched, row.hybrid})
    out << " | +" << percentText(totals.cycles - row.longest, row.longest) << " in "
        << meanTime(totals);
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
