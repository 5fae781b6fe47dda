// The estimates' accuracy against their solving time, on seeded problems.
#pragma once

#include "tool/plan/warps/Estimates.h"

#include <iosfwd>

namespace memcuda::warps {

/// Random instructions for one of four multiprocessors, which have from two to four kinds of unit.
/// A seed gives the same problem everywhere.
WarpProblem seededProblem(int warps, int instructions, unsigned seed);

/// In Markdown. The solver has `solverSeconds` for each problem.
void printTable(std::ostream &out, double solverSeconds, int64_t effort);

} // namespace memcuda::warps
