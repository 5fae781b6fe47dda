// What one launch asks of a device: its kernel's profile, with the loops counted.
#pragma once

#include "runtime/abi/Operations.h"
#include "runtime/devices/Kernel.h"

namespace memcuda::cost {

/// A number for each kind of operation.
template <class T> struct PerOperation {
  T &operator[](abi::Operation kind) { return values[static_cast<size_t>(kind)]; }
  const T &operator[](abi::Operation kind) const { return values[static_cast<size_t>(kind)]; }

  std::array<T, abi::operationKinds> values = {};
};

struct Features {
  /// Averages. A warp does whatever any of its threads does, so divergence is the difference.
  PerOperation<double> perThread;
  PerOperation<double> perWarp;
  Shape shape;
  /// Of the footprint.
  double bytes = 0;
  /// Whether much of the work is in loops whose trip counts depend on data.
  bool isGuess = false;
  bool isVectorised = true;
};

/// A kernel without a profile is taken to do little more than stream its bytes.
Features featuresOf(const KernelCall &call, int64_t bytes);

} // namespace memcuda::cost
