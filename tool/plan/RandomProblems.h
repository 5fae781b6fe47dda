// Seeded problems, for the benchmark and the tests. The seed also picks the shape of the graph:
// independent tasks, chains, forks and joins, or no pattern.
#pragma once

#include "runtime/scheduling/Problem.h"

namespace memcuda::scheduling {

/// Processors of one unit that share a memory: the case of Graham's bound.
Problem randomOnIdentical(uint64_t seed, unsigned tasks, unsigned processors);

/// A CPU and a GPU with a link each way. Tasks take 0.1 to 10 ms on the GPU, and from a quarter of
/// that to eight times as long on the CPU. Their data take as long to move, start on the host, and
/// come back if no task reads them. Some tasks share a table.
Problem randomOnCpuAndGpu(uint64_t seed, unsigned tasks, unsigned cpuUnits, unsigned gpuUnits);

/// Any machine of up to four memories, with all that a problem can say: work in flight, earliest
/// starts, tasks that a processor cannot run, and tasks and data that take no time.
Problem randomOnAnything(uint64_t seed, unsigned tasks, unsigned processors);

} // namespace memcuda::scheduling
