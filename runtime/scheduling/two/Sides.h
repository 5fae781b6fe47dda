// Which of two processors has each task, and how much work that gives them and their links.
#pragma once

#include "runtime/scheduling/Graph.h"

#include <array>

namespace memcuda::scheduling {

/// Moving a task costs only as much as its data, so many divisions can be tried without a schedule.
class Sides {
public:
  /// Puts every task on that processor, if it can run there. Earlier work counts up to `horizon`.
  Sides(const Graph &graph, ProcessorIndex processor, double horizon);

  ProcessorIndex operator[](TaskIndex task) const { return sides[task]; }
  bool canMove(TaskIndex task) const { return graph->canRun(task, 1 - sides[task]); }
  void move(TaskIndex task);
  void copyFrom(const Schedule &schedule);

  /// The seconds for which a processor is busy, if its units are used evenly.
  double work(ProcessorIndex side) const { return loads[side]; }
  /// The same for the links into its memory.
  double traffic(ProcessorIndex side) const { return loads[2 + side]; }
  /// No schedule that ends before the horizon is shorter.
  double heaviestLoad() const;

  /// The seconds that the datum spends on its way to that side. 0 if it does not go there.
  double transfer(DatumIndex datum, ProcessorIndex side) const {
    return crossings[datum].isNeeded(side) ? crossings[datum].seconds[side] : 0;
  }
  /// The part of those that falls to one of the datum's readers on that side.
  double shareOfTransfer(DatumIndex datum, ProcessorIndex side) const {
    return transfer(datum, side) / crossings[datum].users[side];
  }

private:
  struct Crossing {
    std::array<double, 2> seconds{};
    /// Its readers, and its destination.
    std::array<uint32_t, 2> users{};
    std::array<bool, 2> startsThere{};

    bool isNeeded(ProcessorIndex side) const { return users[side] > 0 && !startsThere[side]; }
  };

  void addEarlierWork(double horizon);
  void count(DatumIndex datum, double sign);

  const Graph *graph;
  std::vector<uint8_t> sides;
  std::vector<Crossing> crossings;
  std::array<double, 4> loads{};
};

} // namespace memcuda::scheduling
