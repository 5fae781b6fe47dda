// A bound on the cycles that remain, from any state of the warps.
//
// Going back from the end, the last warp is either served in a cycle, or waits for a full unit.
// That unit's busy period then reaches back to its opening: the latest cycle in which it was not
// full. Each instruction that the unit serves after the opening makes up 1/rate of a cycle. A
// warp's first instruction in a period is never one of those, since a warp that waited for the unit
// in the opening was served there. So the periods cut each warp's instructions into pieces, and the
// costliest cuts are found exactly, for one warp at a time.
#pragma once

#include "tool/plan/warps/Estimates.h"

namespace memcuda::warps {

/// The next instruction of each warp that has one, in ascending order.
using Positions = std::vector<int>;

class BusyPeriods {
public:
  /// Fewer than `rate` warps can be served by a unit in its opening. To account for that, each of
  /// them pays `price` cycles, and the opening is given as much as they could pay. Any price that
  /// is not negative gives a true bound.
  BusyPeriods(const WarpProblem &problem, double price);

  /// With the price that serves the whole problem best.
  static BusyPeriods tightest(const WarpProblem &problem);

  int64_t remainingCycles(const Positions &positions) const;

private:
  /// The most cycles that a warp can account for, by its position.
  struct Shares {
    std::vector<double> betweenPeriods;
    /// By the kind of the period that is under way.
    std::vector<std::vector<double>> inPeriod;
  };
  enum class Role { Last, Other };

  Shares sharesOf(Role role, double price) const;

  const WarpProblem *problem;
  /// The kinds for which a warp may have to wait.
  std::vector<UnitKind> contended;
  Shares last;
  Shares others;
};

} // namespace memcuda::warps
