#pragma once

namespace memcuda {

/// What a GPU's times scale with. The defaults are a middling GPU's, for where there is none.
struct GpuSpeeds {
  double multiprocessors = 80;
  double cyclesPerSecond = 1.5e9;
  double memoryBytesPerSecond = 900e9;
  double cacheBytes = 6e6;
  double threadsPerMultiprocessor = 2048;
  /// How much faster arithmetic is in single precision than in double.
  double floatsPerDouble = 2;
};

} // namespace memcuda
