// What work asks of the machine.
#pragma once

#include "runtime/sharing/Contention.h"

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
  double secondsUnder(const Contention &others) const {
    return std::max({coreSeconds / std::min<double>(std::max(threads, 1U), others.cores),
                     gpuSeconds * others.gpuSlowdown, linkSeconds * others.linkSlowdown});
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

  /// Work that waits for one device cannot use so much of the others. So each rate is what it would
  /// be if that one device were idle, and the other two as busy as they are.
  static Claim of(const Demand &demand, const Contention &others) {
    auto rate = [&](double seconds, double Contention::*idle, double value) {
      Contention rest = others;
      rest.*idle = value;
      return seconds > 0 ? seconds / demand.secondsUnder(rest) : 0;
    };
    return {rate(demand.coreSeconds, &Contention::cores, std::max(demand.threads, 1U)),
            {rate(demand.gpuSeconds, &Contention::gpuSlowdown, 1),
             rate(demand.linkSeconds, &Contention::linkSlowdown, 1)}};
  }
};

} // namespace memcuda::sharing
