#include "tool/plan/warps/BusyPeriods.h"

#include <cmath>
#include <limits>

namespace memcuda::warps {
namespace {

constexpr double impossible = -std::numeric_limits<double>::infinity();

/// The sum of all shares, with the warp as the last one that makes it largest.
double largestSum(const Positions &positions, const std::vector<double> &last,
                  const std::vector<double> &others) {
  double sum = 0;
  double extraOfLast = impossible;
  for (int position : positions) {
    sum += others[position];
    extraOfLast = std::max(extraOfLast, last[position] - others[position]);
  }
  return sum + extraOfLast;
}

} // namespace

BusyPeriods::BusyPeriods(const WarpProblem &problem, double price) : problem(&problem) {
  for (size_t kind = 0; kind < problem.warpsPerCycle.size(); ++kind)
    if (problem.warps > problem.warpsPerCycle[kind])
      contended.push_back(kind);
  last = sharesOf(Role::Last, price);
  others = sharesOf(Role::Other, price);
}

BusyPeriods BusyPeriods::tightest(const WarpProblem &problem) {
  // No instruction makes up more than a cycle, so nobody would pay more than that.
  constexpr int steps = 8;
  Positions start(problem.warps, 0);
  BusyPeriods best(problem, 0);
  for (int step = 1; step <= steps; ++step) {
    BusyPeriods candidate(problem, static_cast<double>(step) / steps);
    if (candidate.remainingCycles(start) < best.remainingCycles(start))
      best = std::move(candidate);
  }
  return best;
}

BusyPeriods::Shares BusyPeriods::sharesOf(Role role, double price) const {
  size_t length = problem->instructions.size();
  bool isLast = role == Role::Last;
  // The last warp also accounts for the cycles outside all periods, and for the openings. It ends a
  // period only by waiting for that period's unit.
  Shares shares{std::vector(length + 1, 0.0),
                std::vector(problem->warpsPerCycle.size(),
                            std::vector(length + 1, isLast ? impossible : 0.0))};
  double ownCycle = isLast ? 1 : 0;

  for (size_t position = length; position-- > 0;) {
    UnitKind next = problem->instructions[position];
    double between = ownCycle + shares.betweenPeriods[position + 1];
    for (UnitKind kind : contended) {
      int roomInOpening = problem->warpsPerCycle[kind] - 1;
      if (kind == next && roomInOpening == 0)
        continue;
      double opening = ownCycle * (1 + price * roomInOpening) - (kind == next ? price : 0);
      between = std::max(between, opening + shares.inPeriod[kind][position + 1]);
    }
    shares.betweenPeriods[position] = between;

    for (UnitKind kind : contended) {
      double share = kind == next ? 1.0 / problem->warpsPerCycle[kind] : 0;
      double goingOn = share + shares.inPeriod[kind][position + 1];
      bool mayEnd = !isLast || kind == next;
      shares.inPeriod[kind][position] = mayEnd ? std::max(goingOn, between) : goingOn;
    }
  }
  return shares;
}

int64_t BusyPeriods::remainingCycles(const Positions &positions) const {
  if (positions.empty())
    return 0;
  double cycles = largestSum(positions, last.betweenPeriods, others.betweenPeriods);
  // A unit that is full from now on has a period without an opening.
  for (UnitKind kind : contended) {
    auto waiting = std::ranges::count_if(
        positions, [&](int position) { return problem->instructions[position] == kind; });
    if (waiting >= problem->warpsPerCycle[kind])
      cycles = std::max(cycles, largestSum(positions, last.inPeriod[kind], others.inPeriod[kind]));
  }
  // A sum of thirds may fall just short of a whole number, and the bound must only err upwards.
  return static_cast<int64_t>(std::floor(cycles * (1 + 1e-9)));
}

} // namespace memcuda::warps
