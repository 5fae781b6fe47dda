// Compares the block shape that `tune` settles on with every other one.
#pragma once

#include "../../runtime/support/Placement.h"
#include "Baselines.h"

#include <cstdio>

namespace media {

/// The shortest of some runs, in microseconds. Launches overlap, so that their own cost is hidden.
template <class Launch> double microsecondsOf(Launch launch, int runs) {
  constexpr int launches = 8;
  cudaEvent_t start = nullptr, end = nullptr;
  cudaEventCreate(&start);
  cudaEventCreate(&end);
  float best = INFINITY, milliseconds = 0;
  for (int run = 0; run < runs; ++run) {
    launch();
    cudaEventRecord(start);
    for (int turn = 0; turn < launches; ++turn)
      launch();
    cudaEventRecord(end);
    checkCuda(cudaEventSynchronize(end), "timing a shape");
    cudaEventElapsedTime(&milliseconds, start, end);
    best = std::min(best, milliseconds);
  }
  cudaEventDestroy(start);
  cudaEventDestroy(end);
  return 1000.0 * best / launches;
}

/// Prints a row for each launch of `stepsOf` that has a name here.
struct ShapeComparison {
  template <class... Parameters, class... Arguments>
  void operator()(void (*kernel)(Parameters...), dim3 grid, dim3 block, Arguments... values) const {
    const char *name = *(*names)++;
    if (!name)
      return;
    constexpr int enoughToSettle = 80;
    for (int launch = 0; launch < enoughToSettle; ++launch) {
#pragma memcuda launch tune
      kernel<<<grid, block>>>(values...);
    }
    dim3 threads(grid.x * block.x, grid.y * block.y);
    auto timeOf = [&](dim3 shape, int runs) {
      dim3 blocks(threads.x / shape.x, threads.y / shape.y);
      return microsecondsOf([&] { PlainLaunch()(kernel, blocks, shape, values...); }, runs);
    };

    std::vector<std::pair<double, dim3>> all;
    for (unsigned y = 1; y <= 1024; ++y)
      for (unsigned x = 1; x * y <= 1024; ++x)
        if (threads.x % x == 0 && threads.y % y == 0 && x * y >= 32)
          all.emplace_back(timeOf({x, y}, 1), dim3(x, y));
    auto isFaster = [](const auto &one, const auto &other) { return one.first < other.first; };
    std::sort(all.begin(), all.end(), isFaster);
    constexpr int carefully = 7;
    for (size_t place = 0; place < std::min<size_t>(all.size(), 10); ++place)
      all[place].first = timeOf(all[place].second, carefully);
    auto [best, bestShape] = *std::min_element(all.begin(), all.end(), isFaster);

    auto chosen =
        memcuda::placement::tunedBlock("kernel").value_or(std::array{block.x, block.y, 1U});
    double tuned = timeOf({chosen[0], chosen[1]}, carefully);
    std::printf("| `%s` | %u×%u | %.1f | %u×%u | %.1f | %zu | %u×%u | %.1f | %.2fx |\n", name,
                block.x, block.y, timeOf(block, carefully), chosen[0], chosen[1], tuned, all.size(),
                bestShape.x, bestShape.y, best, tuned / best);
  }

  const char *const **names;
};

template <class Program>
void compareShapes(const Program &program, std::initializer_list<const char *> names) {
  DeviceMemory memory;
  const char *const *next = names.begin();
  stepsOf(program, memory)(ShapeComparison{&next}, memory.holding(clipFor(program, 1)),
                           memory.holding(std::vector<typename Program::Out>(program.outputs())));
}

} // namespace media
