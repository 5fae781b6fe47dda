// A real GPU.
#pragma once

#include "runtime/devices/Gpu.h"
#include "runtime/memory/MemoryKind.h"

#include <driver_types.h>

namespace memcuda {

/// For calls whose failure changes nothing, as in destructors. It clears the error.
bool succeeded(cudaError_t status);

/// Throws if `status` is an error, which is then no longer the thread's last one.
void checkCuda(cudaError_t status, const char *doing);

/// Lets this thread make any CUDA call while some stream is being captured, until its end.
class RelaxedCapture {
public:
  explicit RelaxedCapture(bool isNeeded = true);
  ~RelaxedCapture();
  RelaxedCapture(const RelaxedCapture &) = delete;
  RelaxedCapture &operator=(const RelaxedCapture &) = delete;

private:
  bool isNeeded;
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
};

/// What CUDA knows about the memory at `address`.
MemoryRegion classifyWithCuda(uintptr_t address);
/// Whether the GPU may write the pinned memory at `address`.
bool isWritableByGpu(uintptr_t address);

/// Copies part of a variable from the current GPU, in order with `stream`.
void readVariable(const void *symbol, size_t offset, std::span<std::byte> to, ProgramStream stream);
/// Where a variable is on the current GPU.
std::byte *addressOfVariable(const void *symbol);

/// Starts the device's context, if the program has not. Several numbers may stand for one device.
std::unique_ptr<Gpu> makeCudaGpu(int ordinal, int number);

} // namespace memcuda
