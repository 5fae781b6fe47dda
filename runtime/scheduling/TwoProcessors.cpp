#include "runtime/scheduling/Algorithms.h"
#include "runtime/scheduling/Draft.h"

#include <cassert>

namespace memcuda::scheduling {

Schedule scheduleOnTwo(const Problem &problem, uint64_t /*effort*/) {
  const Graph graph(problem);
  assert(graph.processorCount == 2);
  Draft draft(graph);
  Schedule best;
  draftByEarliestFinish(draft);
  draft.copyTo(best);
  draftByList(draft);
  if (draft.makespan() < best.makespan)
    draft.copyTo(best);
  return best;
}

} // namespace memcuda::scheduling
