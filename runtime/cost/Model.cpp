#include "runtime/cost/Model.h"

#include <algorithm>

namespace memcuda::cost {

Prediction predictRoughly(const KernelCall &call, int64_t bytes, unsigned multiprocessors) {
  // Bytes a second.
  constexpr double coreRate = 10e9;
  constexpr double hostRate = 100e9;
  constexpr double multiprocessorRate = 20e9;
  // Seconds for a thread that does little.
  constexpr double onCore = 0.3e-9;
  constexpr double onMultiprocessor = 0.3e-9;

  bool isGuess = call.kernel->table->hasHiddenWork;
  auto blocks = static_cast<double>(volume(call.shape.grid));
  double threads = blocks * static_cast<double>(volume(call.shape.block)) * (isGuess ? 100 : 1);
  auto traffic = static_cast<double>(bytes);
  double busy = std::min<double>(blocks, multiprocessors);
  double onGpu = std::max(threads * onMultiprocessor, traffic / multiprocessorRate) / busy;
  return {.core = {0.2e-6, threads * onCore + traffic / coreRate, isGuess, 50e-6 + traffic / 2e9},
          .gpu = {4e-6, onGpu, isGuess, 5e-3},
          .cpuLeastSeconds = traffic / hostRate,
          .gpuShare = busy / multiprocessors};
}

} // namespace memcuda::cost
