// Local search among the schedules on two processors.
#pragma once

#include "runtime/scheduling/two/Trials.h"

namespace memcuda::scheduling {

/// Starts from the best schedule so far, which `sides` and `order` describe. Stops when `effort`
/// is spent, or at the lower bound.
void anneal(Trials &trials, Sides sides, std::vector<TaskIndex> order, uint64_t effort);

} // namespace memcuda::scheduling
