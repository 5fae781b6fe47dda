#pragma once

#include "BreadthFirst.h"
#include "samples/bench/Solver.h"

namespace bench {

class BreadthFirst : public Solver {
public:
  explicit BreadthFirst(double scale) : vertices(std::max(sources, scaled(16 << 20, scale))) {}

  size_t bytes() const override { return (2 * size_t(vertices) + edges) * sizeof(int); }

  void reset(Version) override { std::fill(distance.begin(), distance.end(), 0); }

  void run(Version version, Laps &laps) override {
    if (version == Version::Twin)
      return twin(laps);
    int steps = 0;
    searchFromEach(graph, sources, distance, [&](int, int levels) { laps.mark(steps += levels); });
  }

  void check() const override { require(distance == expected, "a distance is wrong"); }

private:
  static constexpr int sources = 16;

  void twin(Laps &laps) {
    int blocks = (vertices + 255) / 256, steps = 0;
    upload(start, graph.start);
    upload(targets, graph.targets);
    for (int source = 0; source < sources; ++source) {
      plant<<<blocks, 256>>>(deviceDistance, vertices, source);
      int level = 0;
      do {
        cudaMemsetAsync(deviceGrew, 0, sizeof(bool));
        expand<<<blocks, 256>>>(start, targets, deviceDistance, vertices, level++, deviceGrew);
        checkCuda(cudaMemcpy(grew.data(), deviceGrew, sizeof(bool), cudaMemcpyDeviceToHost),
                  "searching");
      } while (grew.front());
      laps.mark(steps += level);
    }
    cudaMemcpy(distance.data(), deviceDistance, vertices * sizeof(int), cudaMemcpyDeviceToHost);
  }

  int vertices;
  Graph graph{vertices};
  int edges = graph.start.back();
  memcuda::vector<int> expected = distancesOnHost(graph, sources - 1), distance = expected;
  memcuda::vector<char> grew = {0};
  DeviceArray<int> start{vertices + 1}, targets{edges}, deviceDistance{vertices};
  DeviceArray<bool> deviceGrew{1};
};

} // namespace bench
