// The shortest schedule of a small problem, by branch and bound.
#pragma once

#include "runtime/scheduling/Problem.h"

namespace memcuda::scheduling {

/// `known` is any valid schedule: the better it is, the sooner the search ends. There is no result
/// if the proof takes more than `nodes` partial schedules.
std::optional<Schedule> findOptimum(const Problem &problem, Schedule known, uint64_t nodes);

} // namespace memcuda::scheduling
