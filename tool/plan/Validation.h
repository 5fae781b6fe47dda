// Checks a schedule against the rules, with none of the code that made it.
#pragma once

#include "runtime/scheduling/Problem.h"

#include <string>

namespace memcuda::scheduling {

/// The first rule that the schedule breaks, or nothing.
std::optional<std::string> findViolation(const Problem &problem, const Schedule &schedule);

} // namespace memcuda::scheduling
