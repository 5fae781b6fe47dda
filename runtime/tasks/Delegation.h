// The first level of a task graph's schedule: which tasks leave the cores and the home GPU.
#pragma once

#include "runtime/scheduling/Spread.h"
#include "runtime/tasks/Sides.h"

namespace memcuda::tasks {

/// A priced task's times as the partitions take them. `anyGpu` says whether some rank has a GPU.
scheduling::Actor actorOf(const Task &task, bool anyGpu);

/// Places some of the tasks on other ranks, and then some on other GPUs. Returns the rest.
std::vector<Task *> delegate(std::vector<Task *> tasks, const Graph &graph, const Sides &sides);

} // namespace memcuda::tasks
