// Chooses a launch's route. Doubt costs speed, never correctness: from chunks on the GPU, to the
// whole grid on the GPU, to the CPU in place, to an error.
#include "runtime/launch/Launch.h"

#include "runtime/devices/CudaGpu.h"
#include "runtime/launch/Checks.h"
#include "runtime/launch/ConstantMemory.h"
#include "runtime/launch/Machine.h"
#include "runtime/launch/Passes.h"
#include "runtime/launch/Registry.h"
#include "runtime/memory/RangeLock.h"
#include "runtime/support/Text.h"

#include <memcuda/memcuda.h>

#include <cmath>
#include <pthread.h>
#include <utility>

namespace memcuda {
namespace {

/// A child has none of the runtime's threads, and CUDA does not survive a fork.
void refuseForkedChild() {
  static bool isChild = false;
  [[maybe_unused]] static const int watching =
      pthread_atfork(nullptr, nullptr, [] { isChild = true; });
  if (isChild)
    throw std::runtime_error("this process was forked after its parent's first launch");
}

ByteSet allOf(const Footprint &footprint, ByteSet PointerFootprint::*part) {
  ByteSet bytes;
  for (const PointerFootprint &pointer : footprint)
    bytes |= pointer.*part;
  return bytes;
}

class Launcher {
public:
  Launcher(const abi::Clauses &clauses, const KernelCall &call, SiteRecord &site,
           Counters &counters)
      : clauses(clauses), call(call), table(*call.kernel->table), site(site), counters(counters),
        machine(Machine::get()), station(machine.currentGpu()), arguments(call, clauses),
        memory(*call.kernel, clauses.stream) {}

  void launch() {
    checkNullPointers(call, arguments);
    if (station && station->gpu->isCapturing(clauses.stream)) {
      if (arguments.anyOnHost())
        throw std::runtime_error("a launch on host memory cannot be captured into a graph");
      return runOnDeviceMemory(/*wait=*/false);
    }
    if (arguments.anyOnHost())
      deriveFootprints();
    else
      arguments.bindBounds();

    Obstacles obstacles = findObstacles(call, arguments, footprints ? &*footprints : nullptr);
    double share = chooseCpuShare(obstacles);
    if (!footprints && share < 1)
      return runOnDeviceMemory(!clauses.async);

    RangeLock exclusive(footprints ? allOf(footprints->whole(), &PointerFootprint::unsure)
                                   : ByteSet());
    if (share < 1)
      runOnGpu(share, obstacles);
    else
      runOnCpu(grid(), obstacles);
  }

private:
  BlockSet grid() const { return {{{0, 0, 0}, call.shape.grid}}; }

  void waitForEarlierWork() {
    if (station && !std::exchange(waited, true))
      station->gpu->waitForStream(clauses.stream);
  }

  void deriveFootprints() {
    // Earlier work may produce what the sections or the kernel's bounds read.
    bool readsMemory =
        std::ranges::any_of(table.nodes, [](auto &n) { return n.op == abi::Op::Load; }) ||
        std::ranges::any_of(table.accesses, &abi::Access::indirect);
    if (!clauses.async || readsMemory)
      waitForEarlierWork();
    const std::vector<HostPointer> &pointers = arguments.bindBounds();
    footprints.emplace(KernelInputs{table, call.arguments, call.shape, &memory}, pointers);
    memory.freeze();
    if (memory.isChangedBy(footprints->whole()))
      footprints.emplace(KernelInputs{table, call.arguments, call.shape}, pointers);
    strays = checkBounds(*footprints, site);
  }

  double chooseCpuShare(const Obstacles &obstacles) {
    bool cpuCan = obstacles.toCpu.empty();
    bool askedForCpu = clauses.placement == abi::Placement::Cpu;
    if (gpuMode() != GpuMode::Cuda && !call.kernel->onCpu)
      throw std::runtime_error("there is no real GPU, and " + obstacles.toCpu);
    if (!obstacles.toCopying.empty()) {
      if (!cpuCan)
        throw std::runtime_error("it cannot run on the GPU, because " + obstacles.toCopying +
                                 ", nor on the CPU, because " + obstacles.toCpu);
      if (!askedForCpu)
        site.warnOnce("in place", "it runs in place on the CPU, because " + obstacles.toCopying);
      return 1;
    }
    if (!station)
      return 1;
    if (!cpuCan && askedForCpu)
      site.warnOnce("not on CPU",
                    "it runs on the GPU despite device(cpu), because " + obstacles.toCpu);
    if (!cpuCan || clauses.placement == abi::Placement::Gpu)
      return 0;
    return askedForCpu ? 1 : settings().cpuShare.value_or(0);
  }

  void runOnDeviceMemory(bool wait) {
    std::unique_ptr<Queue> stream = station->gpu->queueOf(clauses.stream);
    stream->run(call, grid());
    counters.chunks = 1;
    counters.blocksOnGpu = volume(call.shape.grid);
    if (wait)
      stream->finish();
  }

  std::vector<PointerTraits> traits() const {
    std::vector<PointerTraits> result = arguments.traits();
    for (size_t index = 0; index < result.size(); ++index)
      result[index].doubtful = strays[index] || footprints->whole()[index].doubtful;
    return result;
  }

  /// Whether two parts of the grid may run at once, each on its own memory.
  bool areIndependent(const BlockSet &first, const BlockSet &second) const {
    auto written = [&](const BlockSet &blocks) {
      Footprint footprint = footprints->of(blocks, Sharing::SeparateCopies);
      return allOf(footprint, &PointerFootprint::sure) |
             allOf(footprint, &PointerFootprint::unsure);
    };
    auto isUntracked = [](const HostPointer &pointer) { return !pointer.tracked && pointer.value; };
    return table.usedVariables.empty() && std::ranges::none_of(arguments.pointers, isUntracked) &&
           std::ranges::count(strays, true) == 0 && (written(first) & written(second)).empty();
  }

  void runOnGpu(double cpuShare, const Obstacles &obstacles) {
    BlockSet onGpu = grid();
    BlockSet onCpu;
    PassOptions options = {.chunkBytes = settings().chunkBytes,
                           .memoryLimit = settings().gpuMemory};
    if (cpuShare > 0 && !table.chunkObstacle && station->gpu->canRunParts(call)) {
      BlockBox all = footprints->grid();
      auto boundary =
          static_cast<uint64_t>(std::round(static_cast<double>(all.count()) * (1 - cpuShare)));
      AxisOrder order = bestAxisOrder(*footprints);
      onGpu = blocksBetween(all, 0, boundary, order);
      onCpu = blocksBetween(all, boundary, all.count(), order);
      if (!onGpu.empty() && areIndependent(onGpu, onCpu))
        options.alongsideOnCpu = std::exchange(onCpu, {});
    }

    // Atomics need the range lock until their results are back.
    if (clauses.async && cpuShare == 0 &&
        std::ranges::none_of(footprints->whole(), &PointerFootprint::hasAtomics))
      options.stream = clauses.stream;
    else
      waitForEarlierWork();
    PassOutcome outcome = runPasses(machine.executor, *station, call, *footprints, traits(), onGpu,
                                    std::move(options), counters);

    if (!outcome.left.empty()) {
      std::string problem =
          "its smallest part needs " + sizeText(outcome.bytesNeeded) +
          " of GPU memory, which is more than is free or MEMCUDA_GPU_MEMORY allows";
      if (!obstacles.toCpu.empty())
        throw std::runtime_error(problem + ", and it cannot run on the CPU, because " +
                                 obstacles.toCpu);
      site.warnOnce("too large", "it runs in place on the CPU, because " + problem);
      onCpu.insert(onCpu.end(), outcome.left.begin(), outcome.left.end());
      // Passes of this launch may be in the stream by now.
      waited = false;
    }
    if (!onCpu.empty())
      runOnCpu(onCpu, obstacles);
  }

  void runOnCpu(const BlockSet &blocks, const Obstacles &obstacles) {
    waitForEarlierWork();
    // With a real GPU the variables live there, and CPU kernels share one copy of them.
    static std::mutex &variableCopies = *new std::mutex;
    std::unique_lock lock(variableCopies, std::defer_lock);
    bool copyVariables = gpuMode() == GpuMode::Cuda && !table.usedVariables.empty();
    auto forEachVariable = [&](const std::vector<uint32_t> &indices, auto copy) {
      for (uint32_t index : indices)
        if (const KernelVariable &variable = call.kernel->variables[index];
            copyVariables && variable.symbol)
          copy(variable);
    };
    if (copyVariables)
      lock.lock();
    forEachVariable(table.usedVariables, [&](const KernelVariable &variable) {
      readVariable(variable.symbol, 0, variable.storage, clauses.stream);
    });

    BlockSet inPlace = blocks;
    if (obstacles.toCopying.empty() && std::ranges::count(strays, true) > 0) {
      // A read past the array would fault here, though not on a GPU, so it gets a padded copy.
      Counters ignored;
      inPlace = runPasses(machine.executor, machine.cpuWithCopies(), call, *footprints, traits(),
                          blocks, {.chunkBytes = 1 * MiB}, ignored)
                    .left;
    }
    Plan plan;
    addCpuSteps(plan, inPlace, call.shape, machine.executor.threads());
    machine.executor.execute(PlanRun(std::move(plan), call, nullptr), nullptr);
    counters.blocksOnCpu += blockCount(blocks);

    forEachVariable(table.writtenVariables, [&](const KernelVariable &variable) {
      writeVariable(variable.symbol, variable.storage, clauses.stream);
    });
  }

  const abi::Clauses &clauses;
  const KernelCall &call;
  const abi::KernelTable &table;
  SiteRecord &site;
  Counters &counters;
  Machine &machine;
  std::shared_ptr<Station> station;
  Arguments arguments;
  ConstantMemory memory;
  /// Only if some pointer is host memory.
  std::optional<LaunchFootprints> footprints;
  std::vector<bool> strays;
  bool waited = false;
};

} // namespace

void launchAnnotated(const abi::Clauses &clauses, const void *function, const Shape &shape,
                     void **arguments) {
  SiteRecord &site = recordOf(clauses.site);
  Counters counters = {.launches = 1};
  try {
    if (!settings().error.empty())
      throw std::runtime_error(settings().error);
    refuseForkedChild();
    if (volume(shape.grid) > 0) {
      checkShape(shape);
      const Kernel *kernel = registry::findKernel(function);
      if (!kernel)
        throw std::runtime_error("memcuda has no analysis of this kernel; compile the file that "
                                 "defines it with memcuda");
      KernelCall call = packCall(*kernel, shape, arguments);
      Launcher(clauses, call, site, counters).launch();
    }
  } catch (const std::exception &error) {
    site.add(counters);
    throw Error(site.describe(error.what()));
  }
  site.add(counters);
}

} // namespace memcuda
