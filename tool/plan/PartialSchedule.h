// A node of the search for the optimum, and a bound on all the schedules below it.
#pragma once

#include "runtime/scheduling/Graph.h"

namespace memcuda::scheduling {

/// Tasks first get their processors. Then tasks and shipments get their times, in order of start.
struct PartialSchedule {
  explicit PartialSchedule(const Graph &graph);

  bool hasStarted(TaskIndex task) const { return placements[task].finish < never; }
  double &arrival(DatumIndex datum, MemoryIndex memory) {
    return arrivals[datum * memoryCount + memory];
  }
  double arrival(DatumIndex datum, MemoryIndex memory) const {
    return arrivals[datum * memoryCount + memory];
  }

  uint32_t memoryCount;
  /// The tasks before this one have a processor.
  TaskIndex assigned = 0;
  std::vector<Placement> placements;
  std::vector<Shipment> shipments;
  std::vector<double> arrivals;
  /// For each processor, when its units become free, in ascending order.
  std::vector<std::vector<double>> unitsFree;
  std::vector<double> linksFree;
  /// Nothing else starts before this.
  double now = 0;
};

/// Each job that is left has a head that must pass before it and a tail that must follow it. Any
/// set of one resource's jobs then needs their least head, their work and their least tail.
class CompletionBound {
public:
  explicit CompletionBound(const Graph &graph);

  double of(const PartialSchedule &partial);

private:
  struct Job {
    double head;
    double work;
    double tail;
  };

  double seconds(TaskIndex task) const;
  double arrival(DatumIndex datum, MemoryIndex memory) const;
  double transfer(DatumIndex datum, MemoryIndex memory) const;
  double departure(DatumIndex datum, MemoryIndex to) const;
  void findHeads();
  void findTails();
  void listShipments(DatumIndex datum);
  static double boundOfJobs(std::vector<Job> &jobs);

  const Graph &graph;
  const PartialSchedule *partial = nullptr;
  std::vector<double> heads;
  std::vector<double> tails;
  /// By processor, and then by the memory that links lead into.
  std::vector<std::vector<Job>> jobs;
};

} // namespace memcuda::scheduling
