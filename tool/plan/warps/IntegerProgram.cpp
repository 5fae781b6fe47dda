// The longest schedule as an integer program for CBC. Its variables count warps instead of naming
// them, which spares the solver the schedules that differ only in their names.
#include "tool/plan/warps/Estimates.h"

#include <CbcModel.hpp>
#include <CoinModel.hpp>
#include <OsiClpSolverInterface.hpp>

#include <chrono>
#include <cmath>
#include <map>

namespace memcuda::warps {
namespace {

/// Beyond this many pairs of an instruction and a cycle, the relaxation alone takes minutes.
constexpr int64_t largestProgram = 100'000;

/// The coefficients of a sum, by column.
using Terms = std::map<int, double>;

class Program {
public:
  Program(const WarpProblem &problem, int horizon)
      : problem(problem), length(problem.instructions.size()) {
    addCounts(horizon);
    int wasRunning = addColumn(1, 1);
    for (int cycle = 1; cycle <= horizon; ++cycle) {
      addOrder(cycle);
      int isRunning = addRunning(cycle);
      requireAtMost({{isRunning, 1}, {wasRunning, -1}}, 0);
      for (size_t kind = 0; kind < problem.warpsPerCycle.size(); ++kind)
        addUnit(cycle, kind, isRunning);
      wasRunning = isRunning;
    }
  }

  void loadInto(OsiClpSolverInterface &solver) { solver.loadFromCoinModel(model); }

private:
  /// The column for how many warps have done so many instructions by the end of a cycle.
  int done(int instructions, int cycle) const { return cycle * (length + 1) + instructions; }

  int addColumn(double least, double most, double objective = 0) {
    model.addColumn(0, nullptr, nullptr, least, most, objective, nullptr, /*isInteger=*/true);
    return model.numberColumns() - 1;
  }

  void requireAtMost(const Terms &terms, double most) {
    std::vector<int> columns;
    std::vector<double> coefficients;
    for (auto [column, coefficient] : terms) {
      columns.push_back(column);
      coefficients.push_back(coefficient);
    }
    model.addRow(columns.size(), columns.data(), coefficients.data(), -COIN_DBL_MAX, most);
  }

  void addCounts(int horizon) {
    for (int cycle = 0; cycle <= horizon; ++cycle)
      for (int instructions = 0; instructions <= length; ++instructions) {
        bool isCertain = instructions == 0 || cycle == horizon;
        bool isPossible = instructions <= cycle;
        addColumn(isCertain ? problem.warps : 0, isPossible ? problem.warps : 0);
      }
  }

  /// Nothing is undone, and an instruction comes at least a cycle after the one before it.
  void addOrder(int cycle) {
    for (int count = 1; count <= length; ++count) {
      requireAtMost({{done(count, cycle - 1), 1}, {done(count, cycle), -1}}, 0);
      requireAtMost({{done(count, cycle), 1}, {done(count - 1, cycle - 1), -1}}, 0);
    }
  }

  /// A cycle counts if it serves a warp. CBC minimises, so it counts as -1.
  int addRunning(int cycle) {
    int isRunning = addColumn(0, 1, -1);
    Terms served = {{isRunning, 1}};
    for (int count = 1; count <= length; ++count) {
      served[done(count, cycle)] = -1;
      served[done(count, cycle - 1)] = 1;
    }
    requireAtMost(served, 0);
    requireAtMost({{isRunning, 1}, {done(length, cycle - 1), 1}}, problem.warps);
    return isRunning;
  }

  /// A unit serves at most its rate, and leaves a warp waiting only if it is full.
  void addUnit(int cycle, UnitKind kind, int isRunning) {
    Terms served;
    Terms leftWaiting;
    for (int position = 0; position < length; ++position) {
      if (problem.instructions[position] != kind)
        continue;
      served[done(position + 1, cycle)] = 1;
      served[done(position + 1, cycle - 1)] = -1;
      leftWaiting[done(position, cycle - 1)] = 1;
      leftWaiting[done(position + 1, cycle)] = -1;
    }
    if (served.empty())
      return;
    int rate = std::min(problem.warpsPerCycle[kind], problem.warps);
    int isFull = addColumn(0, 1);

    Terms shortfall = {{isFull, rate}};
    for (auto [column, coefficient] : served)
      shortfall[column] = -coefficient;
    requireAtMost(shortfall, 0);
    served[isRunning] = -rate;
    requireAtMost(served, 0);
    leftWaiting[isFull] = rate - problem.warps;
    requireAtMost(leftWaiting, 0);
  }

  const WarpProblem &problem;
  int length;
  CoinModel model;
};

/// The margin is far above the solver's tolerances, and can only raise a bound.
int64_t cyclesOf(double objective) { return static_cast<int64_t>(std::floor(0.01 - objective)); }

} // namespace

Estimate exactCycles(const WarpProblem &problem, double seconds) {
  auto start = std::chrono::steady_clock::now();
  int64_t horizon = scheduling::pessimisticCycles(problem);
  if (problem.instructions.empty())
    return {0, true};
  if (seconds <= 0 || horizon * std::ssize(problem.instructions) > largestProgram)
    return {horizon, false};

  OsiClpSolverInterface solver;
  solver.messageHandler()->setLogLevel(0);
  Program(problem, horizon).loadInto(solver);
  solver.getModelPtr()->setMaximumWallSeconds(seconds);
  solver.initialSolve();
  if (!solver.isProvenOptimal())
    return {horizon, false};
  // CBC would take a branch whose relaxation ran out of time for one that has no solution.
  solver.getModelPtr()->setMaximumWallSeconds(-1);

  CbcModel search(solver);
  search.setLogLevel(0);
  search.setUseElapsedTime(true);
  std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
  search.setMaximumSeconds(std::max(seconds - spent.count(), 0.0));
  search.branchAndBound();
  if (search.isProvenOptimal() && !search.maximumSecondsReached())
    return {cyclesOf(search.getObjValue()), true};
  return {cyclesOf(solver.getObjValue()), false};
}

} // namespace memcuda::warps
