// The benchmark's only way into the runtime. A program chooses its share once, in the environment,
// but shares that are compared must take turns in one process.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

namespace memcuda {
class Gpu;
struct Kernel;
namespace abi {
enum class CpuLevel : uint8_t;
} // namespace abi
} // namespace memcuda

namespace memcuda::placement {

/// Acts as MEMCUDA_CPU_SHARE from now on; nothing means `auto`. No launch may be under way.
void setCpuShare(std::optional<double> share);

/// Likewise, for the parts of pipelines that have no variable.
void setTechniques(bool hidesTransfers, bool replays, bool tunes);

/// The block shape that `tune` last settled on for a kernel, by its name in the launch.
std::optional<std::array<uint32_t, 3>> tunedBlock(const char *kernel);

/// How many threads run CPU kernels.
int cpuThreads();

struct BlockCounts {
  uint64_t onCpu = 0;
  uint64_t onGpu = 0;
};

/// Over all of this process's annotated launches.
BlockCounts blocksSoFar();

// For the program that fits the cost model, which times kernels without their transfers.

/// Null if its file was not compiled by memcuda.
const Kernel *kernelAt(const void *function);
/// Bound to this thread. Null if there is none.
Gpu *currentGpu();
abi::CpuLevel cpuLevel();

} // namespace memcuda::placement
