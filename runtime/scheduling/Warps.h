// Warps that run the same instructions on one multiprocessor, and a bound on the cycles they take.
//
// In each cycle, each kind of unit serves as many of the warps that wait for it as it can. Which
// ones is unknown, so what is estimated is the longest that any such choice makes the warps take.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace memcuda::scheduling {

/// An index into WarpProblem::warpsPerCycle.
using UnitKind = uint8_t;

/// Every instruction takes one cycle. One that holds its unit for longer is listed that often.
struct WarpProblem {
  /// At least 1.
  int warps = 1;
  std::vector<UnitKind> instructions;
  /// For each kind of unit. At least 1.
  std::vector<int> warpsPerCycle;
};

/// What one warp asks of one kind of unit.
struct UnitLoad {
  double instructions = 0;
  /// Positive. Below 1, an instruction holds the unit for several cycles.
  double warpsPerCycle = 1;
};

/// No schedule is longer. In each cycle the warp that finishes last is either served, or waits for
/// a unit that is full of the other warps' instructions, and those run out.
inline double pessimisticCycles(double warps, std::span<const UnitLoad> loads) {
  double cycles = 0;
  for (const UnitLoad &load : loads) {
    cycles += load.instructions / std::min(load.warpsPerCycle, 1.0);
    if (warps > std::max(load.warpsPerCycle, 1.0))
      cycles += (warps - 1) * load.instructions / load.warpsPerCycle;
  }
  return cycles;
}

/// The same bound in whole cycles, so never above the other form.
inline int64_t pessimisticCycles(const WarpProblem &problem) {
  int64_t cycles = std::ssize(problem.instructions);
  for (size_t kind = 0; kind < problem.warpsPerCycle.size(); ++kind) {
    int rate = problem.warpsPerCycle[kind];
    if (problem.warps > rate)
      cycles += (problem.warps - 1) * std::ranges::count(problem.instructions, kind) / rate;
  }
  return cycles;
}

} // namespace memcuda::scheduling
