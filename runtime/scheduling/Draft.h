// A schedule that grows by one task at a time, each after its predecessors.
#pragma once

#include "runtime/scheduling/Traffic.h"

#include <algorithm>

namespace memcuda::scheduling {

/// Every algorithm builds its schedules here, so they differ only in their decisions.
class Draft {
public:
  explicit Draft(const Graph &graph);

  /// Starts a schedule, and keeps the allocations of the last. A datum leaves for its destination
  /// as soon as it exists, unless it is marked in `postponed`: then it gets what the others leave
  /// of the links. The marks must last until `finish`.
  void begin(std::span<const uint8_t> postponed = {});

  /// When the task could start, if it needed neither data nor units.
  double released(TaskIndex task) const;

  /// When the task would finish, if it were ready at that time.
  double finishFrom(TaskIndex task, ProcessorIndex processor, double ready) const;

  /// Puts the task in the processor's first opening after its inputs, and returns its finish.
  double place(TaskIndex task, ProcessorIndex processor);

  /// For a caller that counts the units itself, and has enough of them from `time` on.
  double placeAt(TaskIndex task, ProcessorIndex processor, double time);

  /// Returns the makespan, after all tasks are placed.
  double finish();

  double makespan() const { return std::max(lastFinish, moves.lastDelivery()); }
  const Traffic &traffic() const { return moves; }
  void copyTo(Schedule &schedule) const;

  const Graph &graph;

private:
  bool isPostponed(DatumIndex datum) const { return !postponed.empty() && postponed[datum] != 0; }
  void record(TaskIndex task, const Placement &placement);

  Traffic moves;
  std::vector<Calendar> calendars;
  std::vector<Placement> placements;
  /// Data that exist from the start and have a destination.
  std::vector<DatumIndex> leftovers;
  std::span<const uint8_t> postponed;
  double lastFinish = 0;
};

/// The algorithms of the same names in Algorithms.h, for callers that use several.
void draftByList(Draft &draft);
void draftByEarliestFinish(Draft &draft);
double lowerBound(const Graph &graph);

} // namespace memcuda::scheduling
