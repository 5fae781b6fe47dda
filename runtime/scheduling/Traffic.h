// Where the data of a growing schedule are, and the shipments that brought them there.
#pragma once

#include "runtime/scheduling/Calendar.h"
#include "runtime/scheduling/Graph.h"

namespace memcuda::scheduling {

class Traffic {
public:
  explicit Traffic(const Graph &graph);

  /// Goes back to the start, and keeps the allocations.
  void clear();

  /// Ships the inputs that the memory lacks. Returns when the last is there.
  double gatherInputs(TaskIndex task, MemoryIndex memory);

  struct Guess {
    double arrival = 0;
    double secondsOnLinks = 0;
  };

  /// An estimate of the same that books nothing. Each datum takes only its part in `parts` of its
  /// time on a link.
  Guess guessInputs(TaskIndex task, MemoryIndex memory, const std::vector<double> &parts) const;

  /// An estimate of when the results of a task that ends at `finish` reach their destinations.
  double guessResults(TaskIndex task, MemoryIndex memory, double finish) const;

  void produceOutputs(TaskIndex task, MemoryIndex memory, double finish);

  /// Ships the datum to its destination, if it has one.
  void deliver(DatumIndex datum);

  /// When the last of those deliveries arrives.
  double lastDelivery() const { return latestDelivery; }

  const std::vector<Shipment> &shipments() const { return booked; }

private:
  struct Hop {
    uint32_t link = 0;
    Calendar::Opening opening{never, never};
  };

  double &arrival(DatumIndex datum, MemoryIndex memory) {
    return arrivals[datum * graph.memoryCount + memory];
  }
  double arrival(DatumIndex datum, MemoryIndex memory) const {
    return arrivals[datum * graph.memoryCount + memory];
  }

  double firstArrival(DatumIndex datum) const;
  /// It never finishes if no memory with the datum has a link to this one.
  Hop bestHop(DatumIndex datum, MemoryIndex to, double notBefore, double part) const;
  double bring(DatumIndex datum, MemoryIndex to);

  const Graph &graph;
  std::vector<Calendar> calendars;
  std::vector<double> initialArrivals;
  std::vector<double> arrivals;
  std::vector<Shipment> booked;
  std::vector<std::pair<double, DatumIndex>> missing;
  double latestDelivery = 0;
};

} // namespace memcuda::scheduling
