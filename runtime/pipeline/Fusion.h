// Joins the launches of one pipeline stage on the GPU into one task, which the dispatcher handles
// once, and which can become a CUDA graph.
#pragma once

#include "runtime/tasks/Task.h"

namespace memcuda::pipeline {

class Fusion {
public:
  bool isEmpty() const { return pending.empty(); }
  /// Null stands for the current GPU.
  bool isFor(const Station *gpu) const {
    return isEmpty() || pending.front()->otherGpu.get() == gpu;
  }
  bool conflictsWith(const tasks::Accesses &accesses) const;

  /// The task is for the GPU, needs nothing but its data there, and has its `times`.
  void add(std::unique_ptr<tasks::Task> task) { pending.push_back(std::move(task)); }
  /// One task for all that were added.
  std::unique_ptr<tasks::Task> take();

private:
  using Parts = std::vector<std::shared_ptr<const tasks::Description>>;

  std::vector<std::unique_ptr<tasks::Task>> pending;
  std::map<Parts, std::shared_ptr<const tasks::Description>> joined;
};

} // namespace memcuda::pipeline
