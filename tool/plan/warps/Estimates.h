// The estimates of the longest schedule that are too slow for the runtime, and so belong to the
// command. docs/warps.md has the model and the proofs.
#pragma once

#include "runtime/scheduling/Warps.h"

namespace memcuda::warps {

using scheduling::UnitKind;
using scheduling::WarpProblem;

/// No schedule takes more than `cycles`, which is never above the pessimistic bound.
struct Estimate {
  int64_t cycles = 0;
  /// Some schedule is known to take that long.
  bool isExact = false;
};

/// Solves an integer program. If that is too large, or takes more than about `seconds`, the result
/// is only a bound.
Estimate exactCycles(const WarpProblem &problem, double seconds);

inline constexpr int64_t defaultEffort = 10'000;

/// Searches the first cycles exactly, through at most `effort` states, and bounds the rest by its
/// busy periods. More effort never gives a larger result.
Estimate hybridCycles(const WarpProblem &problem, int64_t effort = defaultEffort);

/// The longest of a few real schedules. The exact value is at least this.
int64_t reachedCycles(const WarpProblem &problem);

} // namespace memcuda::warps
