// Which instructions CPU kernels may use.
#pragma once

#include "runtime/cpu/Execution.h"

namespace memcuda {

/// The highest level that both the processor and the operating system support.
abi::CpuLevel supportedCpuLevel();

/// `supported`, lowered to `setting`, which is the value of MEMCUDA_CPU_ISA or null. Throws if
/// that is not a level.
abi::CpuLevel chooseCpuLevel(abi::CpuLevel supported, const char *setting);

/// The level of this process.
abi::CpuLevel cpuLevel();

/// Runs the fastest version that suits `level` and the blocks.
void runKernelAt(abi::CpuLevel level, const abi::KernelVersions &versions,
                 const std::byte *arguments, const abi::CpuBlocks &blocks);

} // namespace memcuda
