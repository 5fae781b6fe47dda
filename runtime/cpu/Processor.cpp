#include "runtime/cpu/Processor.h"

#include "runtime/support/Arithmetic.h"

#include <algorithm>
#include <cpuid.h>
#include <cstdlib>
#include <memory>
#include <stdexcept>
#include <string>

namespace memcuda {
namespace {

using abi::CpuLevel;
using abi::GangLayout;

/// The parts of x86-64-v3 that not every compiler's `__builtin_cpu_supports` knows.
bool hasMinorExtensions() {
  unsigned eax = 0, ebx = 0, basic = 0, extended = 0, edx = 0;
  __get_cpuid(1, &eax, &ebx, &basic, &edx);
  __get_cpuid(0x80000001, &eax, &ebx, &extended, &edx);
  return (basic & bit_F16C) && (basic & bit_MOVBE) && (extended & bit_LZCNT);
}

/// The threads that are cut into gangs in one piece.
uint32_t rowLength(const abi::VectorKernel &kernel, const abi::CpuBlocks &blocks) {
  auto [x, y, z] = blocks.blockSize;
  return kernel.layout == GangLayout::Ranks ? x * y * z : x;
}

bool suits(const abi::VectorKernel &kernel, const abi::CpuBlocks &blocks) {
  auto [x, y, z] = blocks.blockSize;
  if (kernel.layout == GangLayout::WarpRows && y * z > 1 && x % abi::lanesPerWarp != 0)
    return false;
  return kernel.run && rowLength(kernel, blocks) >= kernel.fewestThreads;
}

void runWithStorage(const abi::VectorKernel &kernel, const std::byte *arguments,
                    const abi::CpuBlocks &blocks) {
  auto [x, y, z] = blocks.blockSize;
  uint32_t row = rowLength(kernel, blocks);
  size_t gangs = kernel.gangsTakeTurns ? x * y * z / row * ceilDivide(row, kernel.lanes) : 1;
  size_t bytes = kernel.blockBytes + gangs * kernel.gangBytes;
  if (bytes == 0)
    return kernel.run(arguments, &blocks, nullptr);

  // Kernels read a little outside their shared arrays and ignore the value, which a GPU allows.
  constexpr size_t margin = 4096;
  size_t space = bytes + 2 * margin;
  auto storage = std::make_unique_for_overwrite<std::byte[]>(space);
  void *start = storage.get() + margin;
  kernel.run(arguments, &blocks, static_cast<std::byte *>(std::align(64, bytes, start, space)));
}

} // namespace

CpuLevel supportedCpuLevel() {
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi") || !__builtin_cpu_supports("bmi2") || !hasMinorExtensions())
    return CpuLevel::Baseline;
  bool hasAvx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                   __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
                   __builtin_cpu_supports("avx512vl");
  return hasAvx512 ? CpuLevel::Avx512 : CpuLevel::Avx2;
}

CpuLevel chooseCpuLevel(CpuLevel supported, const char *setting) {
  std::string name = setting ? setting : "";
  if (name.empty() || name == "auto" || name == "avx512")
    return supported;
  if (name == "avx2")
    return std::min(supported, CpuLevel::Avx2);
  if (name == "baseline")
    return CpuLevel::Baseline;
  throw std::runtime_error("MEMCUDA_CPU_ISA is '" + name +
                           "', but it accepts auto, avx512, avx2 or baseline");
}

CpuLevel cpuLevel() {
  static const CpuLevel level = chooseCpuLevel(supportedCpuLevel(), std::getenv("MEMCUDA_CPU_ISA"));
  return level;
}

void runKernelAt(CpuLevel level, const abi::KernelVersions &versions, const std::byte *arguments,
                 const abi::CpuBlocks &blocks) {
  for (auto index = static_cast<size_t>(level); index-- > 0;) {
    if (suits(versions.vector[index], blocks))
      return runWithStorage(versions.vector[index], arguments, blocks);
  }
  versions.scalar(arguments, &blocks);
}

} // namespace memcuda

void memcuda_v1_run_kernel(const memcuda::abi::KernelVersions *versions, const std::byte *arguments,
                           const memcuda::abi::CpuBlocks *blocks) {
  using namespace memcuda;
  runKernelAt(cpuLevel(), *versions, arguments, *blocks);
}
