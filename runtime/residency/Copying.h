// Copies and fills that act where the data is.
#pragma once

#include "runtime/devices/Gpu.h"
#include "runtime/footprint/ByteSet.h"

#include <memcuda/launch.h>

namespace memcuda::residency {

struct Operand {
  /// Empty for device memory, and for the source of a fill.
  ByteSet bytes;
  /// It is device or managed memory.
  bool isDevice = false;
  /// The program says that it means the host's copy, as `cudaMemcpyHostToDevice` does.
  bool isHostSide = false;
};

struct Copying {
  /// Null for one of CUDA's calls.
  const abi::Site *site = nullptr;
  Operand to;
  Operand from;
  ProgramStream stream = legacyStream();
  /// Puts the work into `stream`, with each side's addresses moved by that much.
  std::function<void(Gpu &gpu, int64_t toDistance, int64_t fromDistance)> enqueue;
  /// Does the work at the program's own addresses, and completes it.
  std::function<void()> doInPlace;
  /// For a fill: does it in host memory, without waiting for the stream.
  std::function<void()> fillHost;
  /// And what it repeats.
  std::vector<std::byte> pattern;
};

/// Kept results may stay on the GPU, and then the work may still be in its stream.
void perform(const Copying &copying);

// On the host, with the workers' help if it is large.
void copyOnHost(std::byte *to, const std::byte *from, size_t bytes);
void fillOnHost(std::span<std::byte> to, std::span<const std::byte> pattern);

} // namespace memcuda::residency
