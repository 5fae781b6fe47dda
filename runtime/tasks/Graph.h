// The tasks of a region, from the oldest that is not over.
#pragma once

#include "runtime/tasks/Task.h"

namespace memcuda::tasks {

class Graph {
public:
  /// Gives it its number and finds what it follows.
  void add(std::unique_ptr<Task> task);
  void end(Task &task);
  /// Any thread may ask, about a task that is among the last few thousand.
  bool hasEnded(TaskId id) const { return ended[id % ended.size()] >= id; }
  /// Takes out the tasks that are over and have no older one before them.
  void dropOldest(std::vector<std::unique_ptr<Task>> &dropped);

  TaskId oldest() const { return first; }
  TaskId next() const { return first + tasks.size(); }
  /// Null if it is over.
  Task *find(TaskId id) const;

  /// Whether all that it follows is over. Otherwise, its `awaited` ends with one that is not.
  bool isReady(Task &task) const;
  /// The tasks that would have to be over before something else could make these accesses.
  std::vector<TaskId> conflictsOf(const Accesses &accesses) const;
  /// Those of a task's `written` that no later one writes again.
  ByteSet resultsOf(TaskId id, const ByteSet &written) const {
    return dependencies.lastWrittenBy(id, written);
  }

private:
  std::deque<std::unique_ptr<Task>> tasks;
  TaskId first = 1;
  Dependencies dependencies;
  std::array<std::atomic<TaskId>, 4096> ended = {};
};

} // namespace memcuda::tasks
