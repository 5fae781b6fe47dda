#include "runtime/cost/Costs.h"

#include "runtime/cost/SiteCosts.h"
#include "runtime/cpu/Processor.h"
#include "runtime/support/SpinLock.h"

#include <cstring>

namespace memcuda::cost {
namespace {

class Hash {
public:
  void add(uint64_t word) {
    state = (state ^ word) * 0x9e3779b97f4a7c15;
    state ^= state >> 29;
  }
  void add(Dim3 size) {
    add(uint64_t{size[0]} << 32 | size[1]);
    add(size[2]);
  }

  uint64_t state = 1;
};

/// One kernel at one site. There are only as many as the program has.
struct Launcher {
  explicit Launcher(const Kernel &kernel) {
    for (const abi::Node &node : kernel.table->profile.nodes)
      if (node.op == abi::Op::Argument)
        scalars.emplace_back(node.value, (node.width + 7) / 8);
  }

  /// The offsets and sizes of the arguments that its loops and guards depend on.
  std::vector<std::pair<size_t, size_t>> scalars;
  SiteCosts costs;
};

struct Remembered {
  /// Two launches with one hash would only cost a wrong estimate.
  uint64_t hash = 0;
  Prediction prediction;
};

struct Occupancy {
  uint64_t hash = 0;
  std::optional<int> residentBlocks;
};

/// Predictions and occupancies replace others of the same slot, so memory is bounded.
struct Tables {
  SpinLock lock;
  std::map<std::pair<const SiteRecord *, const Kernel *>, Launcher> launchers;
  std::map<const Gpu *, std::optional<GpuSpeeds>> speeds;
  std::array<Remembered, 2048> predictions;
  std::array<Occupancy, 512> occupancies;
};

using Lock = std::unique_lock<SpinLock>;

Tables &tables() {
  static Tables &all = *new Tables;
  return all;
}

// These let go of the lock while they ask the GPU.

std::optional<GpuSpeeds> speedsOf(const Gpu &gpu, Lock &lock) {
  if (auto known = tables().speeds.find(&gpu); known != tables().speeds.end())
    return known->second;
  lock.unlock();
  std::optional<GpuSpeeds> speeds = gpu.speeds();
  lock.lock();
  return tables().speeds[&gpu] = speeds;
}

std::optional<int> residentBlocksOf(const KernelCall &call, Gpu &gpu, Lock &lock) {
  Hash hash;
  hash.add(reinterpret_cast<uintptr_t>(call.kernel));
  hash.add(reinterpret_cast<uintptr_t>(&gpu));
  hash.add(volume(call.shape.block));
  hash.add(call.shape.sharedBytes);
  Occupancy &slot = tables().occupancies[hash.state % tables().occupancies.size()];
  if (slot.hash != hash.state) {
    lock.unlock();
    std::optional<int> blocks = gpu.residentBlocks(call);
    lock.lock();
    slot = {hash.state, blocks};
  }
  return slot.residentBlocks;
}

uint64_t hashOf(const Work &work, const Launcher &launcher, const Gpu *gpu) {
  Hash hash;
  hash.add(reinterpret_cast<uintptr_t>(work.call.kernel));
  hash.add(reinterpret_cast<uintptr_t>(gpu));
  hash.add(work.call.shape.grid);
  hash.add(work.call.blocks().extent);
  hash.add(work.call.shape.block);
  hash.add(work.call.shape.sharedBytes);
  hash.add(work.bytes);
  for (auto [offset, bytes] : launcher.scalars) {
    uint64_t value = 0;
    std::memcpy(&value, &work.call.arguments[offset], bytes);
    hash.add(value);
  }
  return hash.state;
}

/// Calls `use` with the site's history and the model's prediction, under the lock.
template <class Use> auto withPrediction(const Work &work, Gpu *gpu, Use use) {
  Tables &all = tables();
  Lock lock(all.lock);
  Launcher &launcher =
      all.launchers.try_emplace({&work.site, work.call.kernel}, *work.call.kernel).first->second;
  uint64_t hash = hashOf(work, launcher, gpu);
  Remembered &slot = all.predictions[hash % all.predictions.size()];
  if (slot.hash != hash) {
    std::optional<GpuSpeeds> speeds = gpu ? speedsOf(*gpu, lock) : std::nullopt;
    std::optional<int> resident = gpu ? residentBlocksOf(work.call, *gpu, lock) : std::nullopt;
    lock.unlock();
    Features features = featuresOf(work.call, work.bytes);
    Prediction prediction = {predictOnCpu(features, cpuLevel()),
                             predictOnGpu(features, speeds.value_or(GpuSpeeds()), resident)};
    lock.lock();
    slot = {hash, prediction};
  }
  return use(launcher.costs, slot.prediction);
}

} // namespace

Times estimate(const Work &work, Gpu *gpu) {
  return withPrediction(work, gpu, std::mem_fn(&SiteCosts::correct));
}

void recordOnCpu(const Work &work, double coreSeconds) {
  withPrediction(work, nullptr, [&](SiteCosts &site, const Prediction &prediction) {
    site.core.record(prediction.cpu.core, coreSeconds);
  });
}

void recordOnGpu(const Work &work, Gpu &gpu, double seconds) {
  withPrediction(work, &gpu, [&](SiteCosts &site, const Prediction &prediction) {
    site.gpuIsReal = tables().speeds[&gpu].has_value();
    site.gpu.record(prediction.gpu.time, seconds);
  });
}

} // namespace memcuda::cost
