// The mode of memcuda-plan that schedules a plan file with each algorithm.
#pragma once

#include "tool/plan/Options.h"

#include <iosfwd>

namespace memcuda::plan {

std::string_view comparisonHelp();
void runComparison(Arguments arguments, std::ostream &out);

} // namespace memcuda::plan
