// The numbers in the cost model that come from measurements.
#pragma once

#include "runtime/cost/Features.h"

namespace memcuda::cost {

struct OperationCost {
  /// How long one warp's operation holds its unit of a multiprocessor.
  double gpuCycles = 0;
  /// On a core: for a gang of 16 threads with AVX-512, and for one scalar thread.
  double gangNanoseconds = 0;
  double threadNanoseconds = 0;
};

struct Coefficients {
  PerOperation<OperationCost> operations;

  double launchNanoseconds = 0;
  /// For the whole GPU to start one block, and to serve one warp's atomic on a common address.
  double dispatchCycles = 0;
  double contendedCycles = 0;
  /// What a warp waits for, however idle the units are.
  double arithmeticLatency = 0;
  double functionLatency = 0;
  double sharedLatency = 0;
  double globalLatency = 0;
  /// The part of the GPU's nominal bandwidth that is reached, and how much faster its cache is.
  double bandwidthShare = 0;
  double cacheSpeedup = 0;
  /// What an indirect access that misses that cache costs, in bytes of a stream.
  double missBytes = 0;

  double callNanoseconds = 0;
  double blockNanoseconds = 0;
  double avx2Slowdown = 0;
  /// For one core: the cache that it can count on, a byte from beyond that, and a scattered word.
  double coreCacheBytes = 0;
  double byteNanoseconds = 0;
  double missNanoseconds = 0;
  /// For a byte from memory while all cores stream.
  double teamByteNanoseconds = 0;
};

extern const Coefficients fitted;

} // namespace memcuda::cost
