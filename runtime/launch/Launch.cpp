// Chooses a launch's route. Doubt costs speed, never correctness: from chunks on the GPU, to the
// whole grid on the GPU, to the CPU in place, to an error.
#include "runtime/launch/Launch.h"

#include "runtime/check/Check.h"
#include "runtime/devices/CudaGpu.h"
#include "runtime/launch/Checks.h"
#include "runtime/launch/ConstantMemory.h"
#include "runtime/launch/Machine.h"
#include "runtime/launch/Passes.h"
#include "runtime/launch/Prepared.h"
#include "runtime/launch/Registry.h"
#include "runtime/launch/Resident.h"
#include "runtime/memory/RangeLock.h"
#include "runtime/residency/Residency.h"
#include "runtime/residency/ThisThread.h"
#include "runtime/support/Process.h"
#include "runtime/support/Text.h"

#include <memcuda/error.h>

#include <cmath>
#include <utility>

namespace memcuda {
namespace {

ByteSet allOf(const Footprint &footprint, ByteSet PointerFootprint::*part) {
  ByteSet bytes;
  for (const PointerFootprint &pointer : footprint)
    bytes |= pointer.*part;
  return bytes;
}

class Launcher {
public:
  Launcher(const abi::Clauses &clauses, const KernelCall &call, SiteRecord &site,
           Counters &counters, Hints hints)
      : clauses(clauses), call(call), table(*call.kernel->table), site(site), counters(counters),
        hints(hints), machine(Machine::get()), station(machine.currentGpu()),
        arguments(call, clauses), memory(*call.kernel, clauses.stream) {}

  void launch() {
    checkNullPointers(call, arguments);
    if (station && station->gpu->isCapturing(clauses.stream))
      return capture();
    bool hasBlockSections = std::ranges::any_of(
        clauses.sections, [](const auto &section) { return section.evaluate != nullptr; });
    // Earlier work may produce what the footprint depends on.
    if (arguments.anyOnHost() && (followsPointers() || (hasBlockSections && !clauses.async)))
      waitForEarlierWork();
    arguments.bindBounds();
    deriveFootprints();

    for (size_t index = 0; index < table.pointers.size(); ++index)
      if (table.pointers[index].escapes && arguments.pointers[index].tracked)
        residency::noteEscapedAddress();
    Obstacles obstacles = findObstacles(call, arguments, footprints ? &*footprints : nullptr);
    double share = chooseCpuShare(obstacles);
    try {
      if (!settings().check)
        return run(share, obstacles);
      waitForEarlierWork();
      check::launch({clauses, call, arguments, footprints ? &*footprints : nullptr, obstacles, site,
                     [&] { run(share, obstacles); },
                     [&](const KernelCall &checked) {
                       getReady();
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

  /// Earlier work may itself be waiting for another thread's launch, so the wait comes first.
  void getReady(bool waits = true) {
    if (waits)
      waitForEarlierWork();
    if (!exclusive)
      exclusive.emplace(contestedBytes());
  }

  bool followsPointers() const {
    return std::ranges::any_of(table.accesses, &abi::Access::indirect);
  }

  void capture() {
    if (arguments.anyOnHost()) {
      arguments.bindBounds();
      derive(nullptr);
    }
    if (!footprints)
      return runOnDeviceMemory(/*wait=*/false);
    strays = checkBounds(*footprints, site);
    if (std::string why = findObstacles(call, arguments, &*footprints).toCopying; !why.empty())
      throw std::runtime_error("it cannot be captured into a graph, because " + why);
    captureResident(residentLaunch());
  }

  /// Without `values`, whatever the kernel loads is unknown.
  void derive(LaunchMemory *values) {
    do {
      if (!arguments.anyOnHost())
        return footprints.reset();
      footprints.emplace(KernelInputs{table, call.arguments, call.shape, values},
                         arguments.pointers);
    } while (arguments.placeByFootprint(footprints->whole()));
  }

  /// Reading a value would stall the GPU, to narrow a footprint that stays there anyway.
  bool canIgnoreLoadedValues() {
    if (!station || !mayBeResident() || settings().check ||
        clauses.placement == abi::Placement::Cpu)
      return false;
    derive(nullptr);
    if (!footprints)
      return true;
    for (uint32_t index = 0; index < table.pointers.size(); ++index) {
      const PointerFootprint &pointer = footprints->whole()[index];
      bool isNeverBounded = std::ranges::any_of(table.accesses, [&](const abi::Access &access) {
        return access.pointer == index && !access.bounded;
      });
      if (pointer.unbounded || pointer.doubtful || (pointer.reliesOnKept && !isNeverBounded))
        return false;
    }
    constexpr int64_t fewBytes = 64 * KiB;
    return passingBytes(clauses, footprints->whole()) <= fewBytes;
  }

  void deriveFootprints() {
    isRepeatable = !followsPointers();
    if (std::ranges::count(table.nodes, abi::Op::Load, &abi::Node::op) == 0) {
      derive(&memory);
    } else if (!canIgnoreLoadedValues()) {
      if (arguments.anyOnHost())
        waitForEarlierWork();
      derive(&memory);
      isRepeatable = false;
    }
    if (!footprints)
      return;
    memory.freeze();
    if (memory.isChangedBy(footprints->whole()))
      derive(nullptr);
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

    if (cpuShare < 1)
      return runOnGpu(cpuShare, obstacles);
    getReady();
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
    if (wait)
      residency::awaitExposedData();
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

  ResidentLaunch residentLaunch() const {
    return {clauses, call, arguments, *footprints, traits(),
            station, site, counters,  hints,       isRepeatable};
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
    if (cpuShare > 0 && !table.chunkObstacle && station->gpu->canRunParts(call)) {
      BlockBox all = footprints->grid();
      auto boundary =
          static_cast<uint64_t>(std::round(static_cast<double>(all.count()) * (1 - cpuShare)));
      AxisOrder order = bestAxisOrder(*footprints);
      onGpu = blocksBetween(all, 0, boundary, order);
      onCpu = blocksBetween(all, boundary, all.count(), order);
    }

    std::optional<PassOutcome> resident;
    if (!onGpu.empty())
      resident = runResident(residentLaunch(), onGpu, [&] { getReady(); });
    PassOutcome outcome = resident ? *resident : runOnCopies(onGpu, onCpu);

    if (!outcome.left.empty()) {
      // Earlier passes may still be in the stream, and must end before the CPU or an error follows.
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
    if (onCpu.empty())
      return;
    getReady();
    runOnCpu(onCpu, obstacles);
  }

  /// It takes `onCpu` too, if those blocks can run meanwhile.
  PassOutcome runOnCopies(const BlockSet &onGpu, BlockSet &onCpu) {
    Touched all = unionOf(footprints->whole());
    // Atomics need the range lock until their results are back.
    bool staysInStream = clauses.async && onCpu.empty() && !residency::holdsAnyOf(all.all()) &&
                         std::ranges::none_of(footprints->whole(), &PointerFootprint::hasAtomics);
    getReady(/*waits=*/!staysInStream);
    PassOptions options = {
        .stream = staysInStream ? std::optional(clauses.stream) : std::nullopt,
        .chunkBytes = settings().chunkBytes,
        .memoryLimit = settings().gpuMemory,
        .makeRoom = [&](int64_t bytes) { return residency::makeRoom(*station, bytes); }};
    if (!onGpu.empty() && !onCpu.empty() && areIndependent(onGpu, onCpu))
      options.alongsideOnCpu = std::exchange(onCpu, {});
    if (table.effects.readsTextures)
      residency::awaitExposedData();

    // Even what is about to be overwritten comes home, since the launch may yet fail to start.
    residency::HostWork work(all.all(), all.written());
    PassOutcome outcome = runPasses(machine.executor, *station, call, *footprints, traits(), onGpu,
                                    std::move(options), counters);
    work.finish();
    return outcome;
  }

  /// The host memory that blocks in place may use.
  Touched touchedInPlace(const BlockSet &blocks, const Obstacles &obstacles) const {
    if (!footprints || !residency::holdsAnything())
      return {};
    if (obstacles.toCopying.empty())
      return unionOf(footprints->of(blocks, Sharing::SeparateCopies));
    auto writes = [](const abi::Access &access) { return access.kind != abi::AccessKind::Read; };
    return {allMemory, {}, std::ranges::any_of(table.accesses, writes) ? allMemory : ByteRange{}};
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

    Touched touched = touchedInPlace(blocks, obstacles);
    residency::HostWork work(touched.needed(), touched.written());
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
    work.finish();

    forEachVariable(table.writtenVariables, [&](const KernelVariable &variable) {
      writeVariable(variable.symbol, variable.storage, clauses.stream);
    });
  }

  const abi::Clauses &clauses;
  const KernelCall &call;
  const abi::KernelTable &table;
  SiteRecord &site;
  Counters &counters;
  Hints hints;
  Machine &machine;
  std::shared_ptr<Station> station;
  Arguments arguments;
  ConstantMemory memory;
  /// Only if some pointer is host memory.
  std::optional<LaunchFootprints> footprints;
  std::vector<bool> strays;
  /// Whether the footprints rest on nothing but the arguments and the clauses.
  bool isRepeatable = true;
  bool waited = false;
  std::optional<RangeLock> exclusive;
};

} // namespace

void launchAnnotated(const abi::Clauses &clauses, const void *function, const Shape &shape,
                     void **arguments) {
  SiteRecord &site = recordOf(clauses.site);
  Counters counters = {.launches = 1};
  residency::ThisThread &thread = residency::thisThread;
  Hints hints = {std::exchange(thread.endsStay, false), std::exchange(thread.endsRegion, false)};
  if (thread.stay)
    thread.stay->forgetAnnouncements();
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
      if (settings().check ||
          !replay(clauses, call, site, hints.endsStay || hints.endsRegion, counters))
        Launcher(clauses, call, site, counters, hints).launch();
    }
  } catch (const std::exception &error) {
    site.add(counters);
    throw Error(site.describe(error.what() + residency::describeLosses()));
  }
  site.add(counters);
}

} // namespace memcuda
