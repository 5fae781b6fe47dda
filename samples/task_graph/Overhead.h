// Graphs of launches that do next to nothing, which show what a task itself costs.
#pragma once

#include <random>
#include <vector>

constexpr int cellSize = 32;

__global__ void addCells(const unsigned *a, const unsigned *b, unsigned *out) {
  out[threadIdx.x] = a[threadIdx.x] + b[threadIdx.x] + 1;
}

/// A launch, by the numbers of its three cells.
struct CellStep {
  int a, b, out;
};

enum class GraphShape { Chain, Chains, Random };

/// The launches of a random graph are all different. The others repeat.
inline std::vector<CellStep> makeSteps(GraphShape shape, int count, int cells) {
  std::mt19937 random(1);
  auto anyCell = [&] { return static_cast<int>(random() % cells); };
  std::vector<CellStep> steps;
  steps.reserve(count);
  for (int step = 0; step < count; ++step) {
    int own = shape == GraphShape::Chain ? 1 : 1 + step % 64;
    steps.push_back(shape == GraphShape::Random ? CellStep{anyCell(), anyCell(), anyCell()}
                                                : CellStep{0, own, own});
  }
  return steps;
}

inline void launchSteps(const std::vector<CellStep> &steps, std::vector<unsigned> &cells) {
  for (CellStep step : steps) {
#pragma memcuda launch
    addCells<<<1, cellSize>>>(cells.data() + step.a * cellSize, cells.data() + step.b * cellSize,
                              cells.data() + step.out * cellSize);
  }
}

inline void launchStepsAsTasks(const std::vector<CellStep> &steps, std::vector<unsigned> &cells) {
#pragma memcuda tasks
  launchSteps(steps, cells);
}

inline void doStepsOnHost(const std::vector<CellStep> &steps, std::vector<unsigned> &cells) {
  for (CellStep step : steps)
    for (int i = 0; i < cellSize; ++i)
      cells[step.out * cellSize + i] =
          cells[step.a * cellSize + i] + cells[step.b * cellSize + i] + 1;
}
