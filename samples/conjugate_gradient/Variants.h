#pragma once

#include "ConjugateGradient.h"
#include "samples/bench/Solver.h"

namespace bench {

class ConjugateGradient : public Solver {
public:
  explicit ConjugateGradient(double scale) : system(scaledSide(4096, scale)) {
    checkCublas(cublasCreate(&cublas));
  }
  ~ConjugateGradient() override { cublasDestroy(cublas); }

  size_t bytes() const override { return (6 * size_t(n) + 2 * size_t(entries)) * sizeof(float); }

  void reset(Version) override { std::fill(system.x.begin(), system.x.end(), NAN); }

  void run(Version version, Laps &laps) override {
    if (version == Version::Twin)
      return twin(laps);
    solve(cublas, system, iterations, laps);
  }

  void check() const override {
    inParallel(n, [&](int begin, int end) {
      for (int row = begin; row < end; ++row)
        require(std::abs(system.missAt(row)) < 0.01f, "an equation is not solved");
    });
  }

private:
  static constexpr int iterations = 150;

  void twin(Laps &laps) {
    upload(start, system.start);
    upload(columns, system.columns);
    upload(values, system.values);
    upload(b, system.b);
    float square = begin(cublas, n, b, x, r, p);
    for (int iteration = 1; iteration <= iterations; ++iteration) {
      multiplySparse<<<(n + 255) / 256, 256>>>(start, columns, values, p, q, n);
      square = advance(cublas, n, square, q, x, r, p);
      laps.mark(iteration);
    }
    cudaMemcpy(system.x.data(), x, n * sizeof(float), cudaMemcpyDeviceToHost);
  }

  LinearSystem system;
  int n = system.n, entries = system.start.back();
  DeviceArray<int> start{n + 1}, columns{entries};
  DeviceArray<float> values{entries}, b{n}, x{n}, r{n}, p{n}, q{n};
  cublasHandle_t cublas = nullptr;
};

} // namespace bench
