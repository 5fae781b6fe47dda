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

/// What CUDA knows about the memory at `address`.
MemoryRegion classifyWithCuda(uintptr_t address);

/// Copy part of a variable between the current GPU and the host, in order with `stream`.
void readVariable(const void *symbol, size_t offset, std::span<std::byte> to, ProgramStream stream);
void writeVariable(const void *symbol, std::span<const std::byte> from, ProgramStream stream);

/// Starts the device's context, if the program has not.
std::unique_ptr<Gpu> makeCudaGpu(int ordinal);

} // namespace memcuda
