// Chooses the block shapes of one GPU's `tune` launches, by timing them as they come.
#pragma once

#include "runtime/devices/Gpu.h"
#include "runtime/tuning/Tournament.h"

#include <list>
#include <map>
#include <mutex>

namespace memcuda::tuning {

/// Any thread that is bound to the GPU may use it. Each call has a `tunedFor`.
class Tuner {
public:
  explicit Tuner(Gpu &gpu) : gpu(gpu) {}

  /// Calls `launch`, which puts the whole grid into `queue`, with some shape for its threads.
  void run(Queue &queue, const KernelCall &call, const std::function<void(const Shape &)> &launch);
  /// Nothing while shapes are still being tried.
  std::optional<Shape> settledShape(const KernelCall &call);

private:
  struct Trial {
    size_t candidate;
    std::unique_ptr<Stopwatch> stopwatch;
  };

  /// For one site and size.
  struct Search {
    std::vector<Dim3> blocks;
    Tournament tournament;
    std::list<Trial> trials;
    uint64_t launches = 0;
  };

  Search &searchFor(const KernelCall &call);

  Gpu &gpu;
  std::mutex mutex;
  std::map<std::tuple<const SiteRecord *, const Kernel *, Dim3, Dim3, size_t>, Search> searches;
};

} // namespace memcuda::tuning
