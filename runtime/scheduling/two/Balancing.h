// A first division of the tasks between two processors, from their loads alone.
#pragma once

#include "runtime/scheduling/two/Sides.h"

namespace memcuda::scheduling {

/// Takes sides that have all they can on `from`. Moves whole groups of tasks that pass data among
/// themselves, the best suited first, while that lowers the heaviest load. Says whether any moved.
bool balance(const Graph &graph, Sides &sides, ProcessorIndex from);

} // namespace memcuda::scheduling
