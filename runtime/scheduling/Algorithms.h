// Ways to make a schedule. They are pure and deterministic.
#pragma once

#include "runtime/scheduling/Problem.h"

namespace memcuda::scheduling {

/// Leaves no processor idle while a task is ready.
Schedule scheduleByList(const Problem &problem);

/// Gives each task to the processor where it leads to the earliest finish, transfers included.
Schedule scheduleByEarliestFinish(const Problem &problem);

/// For exactly two processors, and never worse than the other two. Beyond its first candidates, it
/// places at most `effort` tasks in trial schedules.
Schedule scheduleOnTwo(const Problem &problem, uint64_t effort);

/// No schedule is shorter.
double lowerBound(const Problem &problem);

} // namespace memcuda::scheduling
