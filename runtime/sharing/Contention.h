#pragma once

namespace memcuda::sharing {

/// What other programs leave to this one. Its own work never counts.
struct Contention {
  /// Above 0, and at most the process's number of threads. That many if it is alone.
  double cores = 1;
  /// How many times as long as on an idle machine work takes that can use all those threads, that
  /// keeps the GPU busy, or that fills its link. Each is at least 1.
  double cpuSlowdown = 1;
  double gpuSlowdown = 1;
  double linkSlowdown = 1;

  /// Whether times that are measured now say how fast the machine is.
  bool isNegligible() const {
    constexpr double slight = 1.1;
    return cpuSlowdown < slight && gpuSlowdown < slight && linkSlowdown < slight;
  }
};

} // namespace memcuda::sharing
