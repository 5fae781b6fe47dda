#include "runtime/devices/CudaSpeeds.h"

#include "runtime/devices/CudaGpu.h"
#include "runtime/devices/RealCalls.h"

namespace memcuda {

GpuSpeeds querySpeeds(int ordinal) {
  auto attribute = [&](cudaDeviceAttr which) -> double {
    int value = 0;
    return succeeded(cudaDeviceGetAttribute(&value, which, ordinal)) ? value : 0;
  };
  auto update = [](double &field, double value) { field = value > 0 ? value : field; };
  GpuSpeeds speeds;
  update(speeds.multiprocessors, attribute(cudaDevAttrMultiProcessorCount));
  update(speeds.cyclesPerSecond, 1e3 * attribute(cudaDevAttrClockRate));
  // The clock is in kilohertz, with two transfers a cycle, and the bus is in bits.
  update(speeds.memoryBytesPerSecond, 2e3 * attribute(cudaDevAttrMemoryClockRate) *
                                          attribute(cudaDevAttrGlobalMemoryBusWidth) / 8);
  update(speeds.cacheBytes, attribute(cudaDevAttrL2CacheSize));
  update(speeds.threadsPerMultiprocessor, attribute(cudaDevAttrMaxThreadsPerMultiProcessor));
  update(speeds.floatsPerDouble, attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio));
  return speeds;
}

std::optional<int> queryResidentBlocks(const KernelCall &call) {
  RelaxedCapture relaxed;
  int blocks = 0;
  cudaError_t status = __real_cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
      &blocks, call.kernel->function, static_cast<int>(volume(call.shape.block)),
      call.shape.sharedBytes, cudaOccupancyDefault);
  return succeeded(status) && blocks > 0 ? std::optional(blocks) : std::nullopt;
}

} // namespace memcuda
