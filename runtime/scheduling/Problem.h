// A task graph, a machine, and a schedule of the one on the other. Times are in seconds.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

namespace memcuda::scheduling {

using TaskIndex = uint32_t;
using DatumIndex = uint32_t;
using ProcessorIndex = uint32_t;
using MemoryIndex = uint32_t;

inline constexpr double never = std::numeric_limits<double>::infinity();

/// It runs tasks side by side as long as it has units for them: cores, or shares of a GPU.
struct Processor {
  unsigned units = 1;
  MemoryIndex memory = 0;
  /// When earlier work lets go of each unit. Units that are not listed are free from the start.
  std::vector<double> busyUntil;
};

/// One direction between two memories. It carries one datum at a time.
struct Link {
  MemoryIndex from = 0;
  MemoryIndex to = 0;
  double latency = 0;
  double bytesPerSecond = never;
  double busyUntil = 0;
};

/// Memories that have no link go through memory 0, which has links to and from all others.
struct Machine {
  std::vector<Processor> processors;
  std::vector<Link> links;
};

/// A task holds `units` of a processor for `seconds`.
struct Cost {
  double seconds = never;
  unsigned units = 1;
};

struct Task {
  /// One for each processor. At least one is finite.
  std::vector<Cost> costs;
  /// Earlier tasks that must have finished. The producers of its inputs need not be listed.
  std::vector<TaskIndex> after;
  std::vector<DatumIndex> inputs;
  double earliestStart = 0;
};

/// Bytes that never change. Once in a memory, they serve every task there.
struct Datum {
  int64_t bytes = 0;
  /// It comes before all tasks that have the datum as an input.
  std::optional<TaskIndex> producer;
  /// Without a producer: a bit for each memory that has it from the start. At least one is set.
  uint64_t heldBy = 1;
  /// The schedule is not over before it has arrived there.
  std::optional<MemoryIndex> destination;
};

struct Problem {
  Machine machine;
  std::vector<Task> tasks;
  std::vector<Datum> data;
};

struct Placement {
  ProcessorIndex processor = 0;
  double start = 0;
  double finish = 0;
};

struct Shipment {
  DatumIndex datum = 0;
  /// An index into Machine::links.
  uint32_t link = 0;
  double start = 0;
  double finish = 0;
};

struct Schedule {
  /// One for each task.
  std::vector<Placement> placements;
  std::vector<Shipment> shipments;
  double makespan = 0;
};

} // namespace memcuda::scheduling
