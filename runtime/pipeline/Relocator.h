// Moves one launch actor to its iteration's copies of the buffers.
#pragma once

#include "runtime/pipeline/Buffers.h"
#include "runtime/tasks/Task.h"

namespace memcuda::pipeline {

class Relocator {
public:
  /// Changes the task's arguments and its description. It freezes the buffers that it cannot
  /// follow.
  void relocate(tasks::Task &task, Buffers &buffers);

private:
  /// A pointer argument, and the buffer that it leads into.
  struct Use {
    uint32_t offset;
    size_t buffer;
  };

  std::shared_ptr<const tasks::Description> describeMoved(const tasks::Task &task,
                                                          const Buffers &buffers) const;
  void findUses(const tasks::Task &task, Buffers &buffers);
  void move(KernelCall &call, const Buffers &buffers) const;

  /// The rest is for launches with this description.
  std::shared_ptr<const tasks::Description> original;
  std::vector<Use> uses;
  /// By the distances of the uses.
  std::map<std::vector<int64_t>, std::shared_ptr<const tasks::Description>> moved;
};

} // namespace memcuda::pipeline
