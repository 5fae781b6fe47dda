// What work asks of the machine.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace memcuda::sharing {

using GpuUuid = std::array<uint8_t, 16>;

/// What some work would take on an idle machine.
struct Demand {
  /// The most that it can keep busy.
  unsigned threads = 1;
  double coreSeconds = 0;
  /// In kernels, and in the link's busier direction.
  double gpuSeconds = 0;
  double linkSeconds = 0;

  /// The three overlap.
  double seconds() const {
    return std::max({coreSeconds / std::max(threads, 1U), gpuSeconds, linkSeconds});
  }
};

/// The parts of a GPU's time and of its link's that are wanted.
struct GpuShares {
  double kernels = 0;
  double link = 0;
};

/// A demand as rates, which hold however long the work turns out to take.
struct Claim {
  double cores = 0;
  GpuShares gpu;

  static Claim of(const Demand &demand) {
    double seconds = demand.seconds();
    if (!(seconds > 0))
      return {};
    return {demand.coreSeconds / seconds,
            {demand.gpuSeconds / seconds, demand.linkSeconds / seconds}};
  }
};

} // namespace memcuda::sharing
