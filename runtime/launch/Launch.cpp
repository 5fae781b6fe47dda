// Chooses a launch's route. Doubt costs speed, never correctness: from chunks on the GPU, to the
// whole grid on the GPU, to the CPU in place, to an error.
#include "runtime/launch/Launch.h"

#include "runtime/check/Check.h"
#include "runtime/devices/CudaGpu.h"
#include "runtime/launch/Checks.h"
#include "runtime/launch/ConstantMemory.h"
#include "runtime/launch/Machine.h"
#include "runtime/launch/Passes.h"
#include "runtime/launch/Registry.h"
#include "runtime/memory/RangeLock.h"
#include "runtime/support/Text.h"

#include <memcuda/error.h>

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
    if (arguments.anyOnHost() && (!clauses.async || footprintReadsMemory()))
      waitForEarlierWork();
    arguments.bindBounds();
    deriveFootprints();

    Obstacles obstacles = findObstacles(call, arguments, footprints ? &*footprints : nullptr);
    double share = chooseCpuShare(obstacles);
    try {
      if (!settings().check)
        return run(share, obstacles);
      waitForEarlierWork();
      check::launch({clauses, call, arguments, footprints ? &*footprints : nullptr, obstacles, site,
                     [&] { run(share, obstacles); },
                     [&](const KernelCall &checked) {
                       RangeLock exclusive(contestedBytes());
                       runOnCpu(grid(), obstacles, &checked);
                     }});
    } catch (const std::runtime_error &error) {
      throw std::runtime_error(error.what() + lostOutputsText());
    }
  }

private:
  BlockSet grid() const { return {{{0, 0, 0}, call.shape.grid}}; }

  void waitForEarlierWork() {
    if (station && !std::exchange(waited, true))
      station->gpu->waitForStream(clauses.stream);
  }

  /// Earlier work may then produce what the footprint depends on.
  bool footprintReadsMemory() const {
    return std::ranges::count(table.nodes, abi::Op::Load, &abi::Node::op) > 0 ||
           std::ranges::any_of(table.accesses, &abi::Access::indirect);
  }

  void deriveFootprints() {
    do {
      if (!arguments.anyOnHost())
        return footprints.reset();
      footprints.emplace(KernelInputs{table, call.arguments, call.shape, &memory},
                         arguments.pointers);
    } while (arguments.placeByFootprint(footprints->whole()));
    memory.freeze();
    if (memory.isChangedBy(footprints->whole()))
      footprints.emplace(KernelInputs{table, call.arguments, call.shape}, arguments.pointers);
    strays = checkBounds(*footprints, site);
  }

  double chooseCpuShare(const Obstacles &obstacles) {
    bool cpuCan = obstacles.toCpu.empty();
    bool askedForCpu = clauses.placement == abi::Placement::Cpu;
    if ((gpuMode() != GpuMode::Cuda && !call.kernel->onCpu) || (cudaHasEnded() && !cpuCan))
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

  void run(double cpuShare, const Obstacles &obstacles) {
    if (!footprints && cpuShare < 1)
      return runOnDeviceMemory(!clauses.async);

    // Atomics need the range lock until their results are back.
    bool staysInStream = clauses.async && cpuShare == 0 &&
                         std::ranges::none_of(footprints->whole(), &PointerFootprint::hasAtomics);
    // Earlier work may itself be waiting for another thread's launch, so this comes first.
    if (!staysInStream)
      waitForEarlierWork();
    RangeLock exclusive(contestedBytes());
    if (cpuShare < 1)
      runOnGpu(cpuShare, staysInStream, obstacles);
    else
      runOnCpu(grid(), obstacles);
  }

  /// Where another thread's launch must not work at the same time, since one of the two may be
  /// working on a copy.
  ByteSet contestedBytes() const {
    ByteSet bytes;
    if (gpuMode() == GpuMode::Cuda)
      for (uint32_t index : table.writtenVariables) {
        std::span<std::byte> storage = call.kernel->variables[index].storage;
        bytes |= ByteRange{addressOf(storage.data()), addressOf(storage.data() + storage.size())};
      }
    if (!footprints)
      return bytes;
    auto updatesAnywhere = [](const PointerFootprint &pointer) {
      return pointer.hasAtomics && pointer.unbounded;
    };
    if (station && std::ranges::any_of(footprints->whole(), updatesAnywhere))
      return ByteRange{0, INT64_MAX};
    return bytes | allOf(footprints->whole(), &PointerFootprint::unsure);
  }

  /// Follows the cause of a failure, if the kernel had started.
  std::string lostOutputsText() const {
    std::string names;
    for (uint32_t index = 0; index < table.pointers.size(); ++index) {
      auto writesIt = [&](const abi::Access &access) {
        return access.pointer == index && access.kind != abi::AccessKind::Read;
      };
      if (std::ranges::any_of(table.accesses, writesIt))
        names += (names.empty() ? "'" : ", '") + table.pointers[index].name + "'";
    }
    if (names.empty() || counters.blocksOnGpu + counters.blocksOnCpu == 0)
      return {};
    return "; what it writes through " + names + " is now unspecified";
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

  void runOnGpu(double cpuShare, bool staysInStream, const Obstacles &obstacles) {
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

    if (staysInStream)
      options.stream = clauses.stream;
    PassOutcome outcome = runPasses(machine.executor, *station, call, *footprints, traits(), onGpu,
                                    std::move(options), counters);

    if (!outcome.left.empty()) {
      // Earlier passes may still be in the stream, and must end before the CPU or an error follows.
      if (staysInStream)
        station->gpu->waitForStream(clauses.stream);
      std::string problem =
          "its smallest part needs " + sizeText(outcome.bytesNeeded) +
          " of GPU memory, which is more than is free or MEMCUDA_GPU_MEMORY allows";
      if (!obstacles.toCpu.empty())
        throw std::runtime_error(problem + ", and it cannot run on the CPU, because " +
                                 obstacles.toCpu);
      site.warnOnce("too large", "it runs in place on the CPU, because " + problem);
      onCpu.insert(onCpu.end(), outcome.left.begin(), outcome.left.end());
    }
    if (!onCpu.empty())
      runOnCpu(onCpu, obstacles);
  }

  void runOnCpu(const BlockSet &blocks, const Obstacles &obstacles,
                const KernelCall *checked = nullptr) {
    counters.blocksOnCpu += blockCount(blocks);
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
    if (!checked && obstacles.toCopying.empty() && std::ranges::count(strays, true) > 0) {
      // A read past the array would fault here, though not on a GPU, so it gets a padded copy.
      Counters ignored;
      inPlace = runPasses(machine.executor, machine.cpuWithCopies(), call, *footprints, traits(),
                          blocks, {.chunkBytes = 1 * MiB}, ignored)
                    .left;
    }
    Plan plan;
    addCpuSteps(plan, inPlace, call.shape, machine.executor.threads());
    machine.executor.execute(PlanRun(std::move(plan), checked ? *checked : call, nullptr), nullptr);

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
    if (std::ranges::count(shape.grid, 0U) == 0) {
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
