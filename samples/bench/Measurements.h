#pragma once

#include "samples/bench/Sample.h"

#include <array>
#include <cstddef>
#include <limits>

namespace bench {

struct Options {
  bool baselines = true;
  int runs = 5;
  double scale = 1;
  /// The kinds of memory on which placements are compared.
  bool pageable = true;
  bool pinned = true;
};

/// An expert would tune the number of pieces in a pipeline.
constexpr std::array expertPieces = {16, 64};

/// A time that was not taken. It spreads to every ratio made from it.
constexpr double unmeasured = std::numeric_limits<double>::quiet_NaN();

/// One sample's times, in milliseconds. All but `cold` are medians.
struct Times {
  size_t bytes = 0;
  size_t inputBytes = 0;
  double plain = unmeasured;
  double openAcc = unmeasured;
  double managed = unmeasured;
  double streams = unmeasured;
  double zeroCopy = unmeasured;
  double pageable = unmeasured;
  double pinned = unmeasured;
  double cold = unmeasured;

  double expert() const { return std::fmin(streams, zeroCopy); }
};

struct Latency {
  size_t arrayBytes = 0;
  double plain = unmeasured;
  double annotated = unmeasured;
  double adaptive = unmeasured;
};

/// From 4 KiB an array to 64 MiB, in steps of four. Sizes beyond the scale are left at zero bytes.
using Latencies = std::array<Latency, 8>;

struct Machine {
  std::array<char, sizeof cudaDeviceProp::name> gpu;
  int cores;
};

Machine describeMachine();

/// Times every variant, with memcuda on the GPU alone. `cold` is only that if the process has made
/// no annotated launch yet.
Times measureSample(const Sample &sample, const Options &options);

Latencies measureLatencies(const Options &options);

} // namespace bench
