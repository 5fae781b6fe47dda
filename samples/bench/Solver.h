// What an iterative sample gives the benchmark: itself, and an expert's hand-written twin.
#pragma once

#include "samples/bench/Cores.h"
#include "samples/bench/Sample.h"

#include <memcuda/allocator.h>

#include <array>
#include <chrono>
#include <memory>

namespace bench {

/// The moments at which a run has waited for the GPU anyway, to read a residual or a flag.
struct Laps {
  static constexpr int most = 256;

  /// `steps` counts from the start of the run.
  void mark(int steps) {
    times[count] = std::chrono::steady_clock::now();
    stepsDone[count++] = steps;
  }

  /// As a solver's report. memcuda sees that it writes only this object, and so keeps the data.
  void operator()(int steps, float) { mark(steps); }

  int count = 0;
  std::array<std::chrono::steady_clock::time_point, most> times;
  std::array<int, most> stepsDone;
};

class Solver {
public:
  /// The twin and memcuda work on the same memcuda::vectors. `Pageable` is memcuda on std::vectors.
  enum class Version { Twin, Pinned, Pageable };

  virtual ~Solver() = default;

  virtual size_t bytes() const = 0;
  virtual bool has(Version version) const { return version != Version::Pageable; }

  /// Writes the inputs afresh and spoils the outputs.
  virtual void reset(Version version) = 0;
  /// Goes from host inputs to host outputs. It need not check its CUDA calls.
  virtual void run(Version version, Laps &laps) = 0;
  /// Throws if the last run's result is wrong.
  virtual void check() const = 0;
};

struct SolverSample {
  /// The name of its folder.
  std::string_view name;
  /// Makes a problem that is about `scale` times as many bytes as the full one. It is null if
  /// the build lacks a library for it.
  std::unique_ptr<Solver> (*setUp)(double scale);
  bool needsRealGpu = false;
};

const std::vector<SolverSample> &solvers();

inline int scaledSide(int side, double scale) {
  constexpr int multiple = 32;
  return multiple * scaled(side / multiple, std::sqrt(scale));
}

inline void require(bool condition, const char *problem) {
  if (!condition)
    throw std::runtime_error(problem);
}

template <class T> void upload(DeviceArray<T> &to, const memcuda::vector<T> &from) {
  cudaMemcpyAsync(to, from.data(), from.size() * sizeof(T), cudaMemcpyHostToDevice);
}

} // namespace bench
