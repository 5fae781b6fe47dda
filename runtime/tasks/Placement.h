// Decides where tasks run, and in which order.
#pragma once

#include "runtime/sharing/Sharing.h"
#include "runtime/tasks/GpuSide.h"

namespace memcuda::tasks {

struct Circumstances {
  /// Null if there is none, or CUDA has not started.
  GpuSide *gpu = nullptr;
  /// Whether no tasks will follow these.
  bool areLast = false;
  /// How many regions, this one included, have used the data that directives keep. The more there
  /// were, the more are likely to follow and share the cost of moving it.
  unsigned usesOfKept = 1;
  /// The same for other data, if a Stay around the region may keep that.
  unsigned usesOfOther = 1;
};

/// The machine as it would be without any work, for data of which `stagedShare` is not pinned.
scheduling::Machine describeMachine(const Station *station, double stagedShare);

/// Sets the task's times, costs and route. `station` may be null.
void price(Task &task, const Station *station, const sharing::Contention &contention);

/// For a priced task.
void placeOnRank(Task &task, int rank);

/// For a pipeline's tasks, whose devices have been chosen. Returns what they will ask of the
/// machine.
sharing::Demand placeAsAssigned(std::span<Task *> tasks, const Station *station);

/// Whether these tasks are better off if the GPU is started first. If not, their work counts
/// towards starting it in the background.
bool areWorthStartingCuda(std::span<Task *const> tasks);

/// Gives the first of the unplaced tasks their devices and routes, and sorts them by their starts.
/// Returns what all the placed ones will ask of the machine.
sharing::Demand place(std::span<Task *> tasks, const Graph &graph, const Circumstances &given);

} // namespace memcuda::tasks
