// The mode of memcuda-plan that measures the algorithms on seeded problems.
#pragma once

#include "tool/plan/Options.h"

#include <iosfwd>

namespace memcuda::plan {

bool asksForBenchmark(Arguments arguments);
std::string_view benchmarkHelp();

/// Prints tables in Markdown.
void runBenchmark(Arguments arguments, std::ostream &out);

} // namespace memcuda::plan
