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

  /// Whether cores are wanted elsewhere, so that no thread should spin.
  bool takesCores() const { return cpuSlowdown >= slight; }
  /// Whether others use the GPU so much that each kernel is likely to wait for its turn.
  bool takesGpu() const { return gpuSlowdown >= heavy || linkSlowdown >= heavy; }
  /// Whether times that are measured now say how fast the machine is.
  bool isNegligible() const {
    return !takesCores() && gpuSlowdown < slight && linkSlowdown < slight;
  }

  static constexpr double slight = 1.1;
  static constexpr double heavy = 1.5;
};

} // namespace memcuda::sharing
