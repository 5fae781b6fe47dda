// Takes the `__constant__` and `__device__` variables that a kernel reads to where it runs.
#pragma once

#include "runtime/executor/Station.h"

namespace memcuda::spread {

/// Whether another GPU or rank can be given all that the kernel uses. One that writes a variable
/// stays where the program will look for it.
bool canCopyVariables(const Kernel &kernel);

// These two are about the current GPU's copy, or the only one. No work may be changing it.
std::vector<std::byte> valueOf(const KernelVariable &variable);
void assign(const KernelVariable &variable, std::span<const std::byte> value);

/// From the current GPU to another.
void copyVariables(const Kernel &kernel, Station &to);

/// Once the program has selected a GPU, the variables there are its own to set.
void noteSelectedGpu(int gpu);
bool maySetVariablesOn(int gpu);

} // namespace memcuda::spread
