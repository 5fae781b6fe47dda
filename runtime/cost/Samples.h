// A profile's nodes, evaluated in a few threads that stand for the whole launch.
#pragma once

#include "runtime/devices/Kernel.h"

namespace memcuda::cost {

class Samples {
public:
  /// The first warp of a block and its first lane often have work of their own, so they are always
  /// among the samples, with the small weight that is theirs.
  static constexpr size_t warps = 4;
  static constexpr size_t lanes = 4;
  static constexpr size_t threads = warps * lanes;
  template <class T> using Each = std::array<T, threads>;

  /// All loops are in their first iteration.
  explicit Samples(const KernelCall &call);

  /// These add up to 1 over the warps, and over one warp's lanes.
  double weightOfWarp(size_t warp) const;
  static double weightOfLane(size_t lane);

  void setCounter(uint32_t loop, const Each<uint64_t> &iterations);
  const Each<uint64_t> &operator[](abi::NodeId id) const { return values[id]; }
  /// The probability of each node of width 1, if each unknown test is true half the time.
  std::vector<Each<float>> chances() const;

private:
  void placeThreads();
  void evaluate(abi::NodeId id);

  const KernelCall &call;
  const std::vector<abi::Node> &nodes;
  uint64_t warpsInBlock;
  std::array<Each<uint64_t>, 3> threadIndex = {};
  std::array<Each<uint64_t>, 3> blockIndex = {};
  std::vector<Each<uint64_t>> values;
};

inline int64_t signedValue(uint64_t bits, unsigned width) {
  return static_cast<int64_t>(bits << (64 - width)) >> (64 - width);
}

} // namespace memcuda::cost
