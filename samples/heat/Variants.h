#pragma once

#include "Heat.h"
#include "samples/bench/Solver.h"

namespace bench {

class Heat : public Solver {
public:
  explicit Heat(double scale) : side(scaledSide(8192, scale)) {}

  size_t bytes() const override { return 2 * cells * sizeof(float); }
  bool has(Version) const override { return true; }

  void reset(Version version) override {
    float *now = arraysOf(version).first, *next = arraysOf(version).second;
    forEachCell([&](int x, int y) {
      now[y * side + x] = spots.at(x, y);
      next[y * side + x] = NAN;
    });
  }

  void run(Version version, Laps &laps) override {
    auto [now, next] = arraysOf(version);
    if (version == Version::Twin)
      result = twin(now, laps);
    else
      result = solveHeat(now, next, side, steps, laps);
  }

  void check() const override {
    float left = spots.shareLeftAfter(steps);
    forEachCell([&](int x, int y) {
      require(std::abs(result[y * side + x] - left * spots.at(x, y)) < 1e-4f, "a cell is wrong");
    });
  }

private:
  static constexpr int steps = 10 * stepsPerResidual;

  float *twin(float *host, Laps &laps) {
    dim3 tiles((side + 63) / 64, (side + 3) / 4), tile(64, 4), strips((side + 255) / 256, 32);
    float *now = devicePlate, *next = deviceSpare;
    cudaMemcpyAsync(now, host, cells * sizeof(float), cudaMemcpyHostToDevice);
    for (int step = 1; step <= steps; ++step) {
      diffuse<<<tiles, tile>>>(now, next, side);
      std::swap(now, next);
      if (step % stepsPerResidual == 0) {
        cudaMemsetAsync(deviceResidual, 0, sizeof(float));
        findLargestChange<<<strips, 256>>>(next, now, side, deviceResidual);
        cudaMemcpy(residual.data(), deviceResidual, sizeof(float), cudaMemcpyDeviceToHost);
        laps.mark(step);
      }
    }
    cudaMemcpy(host, now, cells * sizeof(float), cudaMemcpyDeviceToHost);
    return host;
  }

  std::pair<float *, float *> arraysOf(Version version) {
    if (version == Version::Pageable)
      return {pageablePlate.data(), pageableSpare.data()};
    return {plate.data(), spare.data()};
  }

  template <class Work> void forEachCell(Work work) const {
    inParallel(cells, [&](int begin, int end) {
      for (int i = begin; i < end; ++i)
        work(i % side, i / side);
    });
  }

  int side, cells = side * side;
  Spots spots{side};
  memcuda::vector<float> plate = memcuda::vector<float>(cells), spare = plate, residual = {0};
  std::vector<float> pageablePlate = std::vector<float>(cells), pageableSpare = pageablePlate;
  DeviceArray<float> devicePlate{cells}, deviceSpare{cells}, deviceResidual{1};
  const float *result = nullptr;
};

} // namespace bench
