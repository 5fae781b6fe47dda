// Chooses a launch's route. Doubt costs speed, never correctness: from chunks on the GPU, to the
// whole grid on the GPU, to the CPU in place, to an error.
#include "runtime/launch/Launch.h"

#include "runtime/check/Check.h"
#include "runtime/devices/CudaGpu.h"
#include "runtime/filter/Filter.h"
#include "runtime/launch/Balancer.h"
#include "runtime/launch/CudaEnd.h"
#include "runtime/launch/CudaStart.h"
#include "runtime/launch/LaunchLoad.h"
#include "runtime/launch/Machine.h"
#include "runtime/launch/OnGpu.h"
#include "runtime/launch/Prepared.h"
#include "runtime/launch/Registry.h"
#include "runtime/launch/Tiny.h"
#include "runtime/memory/RangeLock.h"
#include "runtime/pipeline/Directives.h"
#include "runtime/residency/Residency.h"
#include "runtime/residency/ThisThread.h"
#include "runtime/spread/SpreadLaunch.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Process.h"
#include "runtime/tasks/Tasks.h"
#include "runtime/trace/Review.h"

#include <memcuda/error.h>

#include <cmath>
#include <utility>

namespace memcuda {
namespace {

class Launcher {
public:
  Launcher(const abi::Clauses &clauses, const KernelCall &call, SiteRecord &site,
           Counters &counters, Hints hints)
      : clauses(clauses), call(call), table(*call.kernel->table), site(site), counters(counters),
        hints(hints), station(Machine::get().currentGpu()), analysis(clauses, call, site),
        obstacles(analysis.obstacles), gpu(clauses, call, analysis, station, site, counters, hints,
                                           [this](bool waits) { getReady(waits); }) {}

  /// `blocks` is the grid, or what `launchAhead` has left of it.
  void launch(const BlockSet &blocks) {
    bool isCaptured = station && station->gpu->isCapturing(clauses.stream);
    // That work may write what the condition reads.
    if (call.filter && !isCaptured)
      waitForEarlierWork();
    checkNullPointers(call, analysis.arguments);
    if (isCaptured) {
      analysis.analyseWithoutValues();
      return gpu.capture();
    }
    analysis.analyse([&] { waitForEarlierWork(); });
    std::optional<double> share = chooseCpuShare();
    if (settings().check)
      return runChecked(share.value_or(0));
    std::optional<trace::Review> review;
    if (trace::wantsStatistics() && station && share != 1.0)
      review.emplace(clauses, call, analysis, [&] { waitForEarlierWork(); });
    if (share)
      run(blocks, *share);
    else
      runAdaptively(blocks);
    // CUDA prints when the host waits, and the pipeline only polls.
    if (table.effects.prints && counters.blocksOnGpu > 0 && !clauses.async)
      station->gpu->waitForStream(clauses.stream);
    if (review)
      review->finish(site, table, counters);
    // Under another share, the CPU has only stood in for the GPU this once.
    if (share.value_or(1) == 1)
      rememberIfTiny();
    countSurvivingBytes();
  }

  /// For a Launcher that was made WithoutGpu. Gives the blocks that are left for another.
  BlockSet launchAhead() {
    checkNullPointers(call, analysis.arguments);
    analysis.analyse([] {});
    if (!obstacles.toCpu.empty() || !analysis.isAllOnHost())
      return {grid()};
    BlockSet left = balancer().runWhileCudaStarts();
    rememberIfTiny();
    return left;
  }

private:
  BlockBox grid() const { return call.blocks(); }

  void waitForEarlierWork() {
    if (station && !std::exchange(waited, true))
      station->gpu->waitForStream(clauses.stream);
  }

  /// Earlier work may itself be waiting for another thread's launch, so the wait comes first.
  void getReady(bool waits) {
    if (waits)
      waitForEarlierWork();
    if (!exclusive)
      exclusive.emplace(analysis.contestedBytes());
  }

  /// Nothing if it is up to the runtime.
  std::optional<double> chooseCpuShare() {
    bool cpuCan = obstacles.toCpu.empty();
    bool askedForCpu = clauses.placement == abi::Placement::Cpu;
    if ((gpuMode() != GpuMode::Cuda && !call.kernel->onCpu) || (cudaHasEnded() && !cpuCan))
      throw std::runtime_error("there is no real GPU, and " + obstacles.toCpu);
    if (!obstacles.toCopying.empty()) {
      if (!cpuCan && obstacles.isUnbounded)
        throw std::runtime_error("it cannot run on the GPU, because " + obstacles.toCopying +
                                 ", nor on the CPU, because " + obstacles.toCpu);
      if (!askedForCpu || !cpuCan)
        site.warnOnce("in place", std::string("it runs in place on the ") +
                                      (cpuCan ? "CPU" : "GPU") + ", because " +
                                      obstacles.toCopying);
      return cpuCan ? 1 : 0;
    }
    if (!station)
      return 1;
    if (!cpuCan && askedForCpu)
      site.warnOnce("not on CPU",
                    "it runs on the GPU despite device(cpu), because " + obstacles.toCpu);
    if (!cpuCan || clauses.placement == abi::Placement::Gpu)
      return 0;
    return askedForCpu ? 1 : settings().cpuShare;
  }

  Balancer &balancer() {
    if (analysis.footprints)
      analysis.footprints->undoWidening();
    getReady(/*waits=*/true);
    if (!balancing)
      balancing.emplace(call, analysis, site, CpuRoute(call, analysis, clauses.stream, counters),
                        station.get());
    return *balancing;
  }

  void rememberIfTiny() {
    if (counters.blocksOnCpu == grid().count() && balancing->isTiny())
      rememberTiny(clauses, call, site, analysis);
  }

  void countSurvivingBytes() const {
    abi::StayState *stay = residency::thisThread.stay;
    if (!stay || !call.filter || !analysis.footprints)
      return;
    double rejected =
        static_cast<double>(counters.blocksFiltered) / static_cast<double>(grid().count());
    auto bytes = static_cast<double>(analysis.footprints->touched().all().bytes());
    stay->survivingBytes += std::llround((1 - rejected) * bytes);
  }

  Balancer::GpuSide gpuSide() {
    return {[this] { return mayCut(*station->gpu, call); },
            [this](const BlockSet &blocks) { runOnGpu(blocks); },
            std::bind_front(&GpuRoutes::runBeside, &gpu)};
  }

  /// Whether no block's data is on the GPU, or is going to stay there.
  bool isFreeToMove() const {
    return analysis.isAllOnHost() &&
           !isTiedToGpu(clauses, site, analysis.footprints->touched(), hints);
  }

  void runAdaptively(const BlockSet &blocks) {
    // The statement of an `async` launch would have to wait for the CPU.
    if (clauses.async || !analysis.isAllOnHost())
      return run(blocks, 0);
    // Until something else takes data to the GPU, a tiny launch is no reason to.
    if (isFreeToMove() || (!residency::isAnythingOnGpus() && balancer().mayBeTiny()))
      balancer().runAdaptively(blocks, gpuSide());
    else
      run(blocks, 0);
  }

  void run(const BlockSet &blocks, double cpuShare) {
    bool isWhole = blocks == BlockSet{grid()};
    if (cpuShare == 1 || (!isWhole && !mayCut(*station->gpu, call)))
      return balancer().runOnCpu(blocks);
    uint64_t count = grid().count();
    auto onGpu = static_cast<uint64_t>(std::round(static_cast<double>(count) * (1 - cpuShare)));
    if (onGpu == count || !analysis.footprints || !mayCut(*station->gpu, call))
      return runOnlyOnGpu(blocks);
    if (onGpu > 0 && table.writtenVariables.empty() && isFreeToMove())
      return balancer().runShared(count - onGpu, gpuSide());

    // The devices take turns.
    AxisOrder order = bestAxisOrder(*analysis.footprints);
    runOnlyOnGpu(blocksBetween(grid(), count - onGpu, count, order));
    balancer().runOnCpu(blocksBetween(grid(), 0, count - onGpu, order));
  }

  /// For blocks that the balancer has no say in.
  void runOnlyOnGpu(const BlockSet &blocks) {
    bool mayGoOn = clauses.async || residency::holdsAnything();
    // Kept data does not move, and an `async` launch's moves are not worth a system call here.
    Load load = loadOf(call, mayGoOn || !analysis.isAllOnHost() ? Traffic() : trafficOf(analysis));
    load.kernelTime = tinySeconds;
    sharing::Booking booking(station.get(), load.demandOn(Devices::Gpu, 0));
    runOnGpu(blocks);
    if (mayGoOn)
      sharing::noteKernel(*station);
  }

  void runOnGpu(const BlockSet &blocks) {
    // The CPU is next to the data that does not fit, so it usually does better than the GPU would.
    bool cpuCan = obstacles.toCpu.empty();
    bool wantsGpuOnly = clauses.placement == abi::Placement::Gpu || settings().cpuShare == 0.0;
    BlockSet left = gpu.run(blocks, /*mayCrawl=*/wantsGpuOnly || !cpuCan);
    if (left.empty())
      return;
    if (!cpuCan)
      throw std::runtime_error(gpu.problem + ", and it cannot run on the CPU, because " +
                               obstacles.toCpu);
    site.warnOnce("left to the CPU", "it runs in place on the CPU, because " + gpu.problem);
    balancer().runOnCpu(left);
  }

  void runChecked(double cpuShare) {
    waitForEarlierWork();
    const LaunchFootprints *footprints = analysis.footprints ? &*analysis.footprints : nullptr;
    check::launch({clauses, call, analysis.arguments, footprints, obstacles, site,
                   [&] { run({grid()}, cpuShare); },
                   [&](const KernelCall &checked) {
                     getReady(/*waits=*/true);
                     CpuRoute(call, analysis, clauses.stream, counters).runChecked(checked);
                   }});
  }

  const abi::Clauses &clauses;
  const KernelCall &call;
  const abi::KernelTable &table;
  SiteRecord &site;
  Counters &counters;
  Hints hints;
  const std::shared_ptr<Station> station;
  Analysis analysis;
  const Obstacles &obstacles;
  GpuRoutes gpu;
  bool waited = false;
  std::optional<RangeLock> exclusive;
  std::optional<Balancer> balancing;
};

/// Whether the CPU may start on a launch before CUDA has. Variables live on the GPU.
bool mayRunAhead(const abi::Clauses &clauses, const Kernel &kernel) {
  return clauses.placement == abi::Placement::Auto && !clauses.async && !settings().cpuShare &&
         !settings().check && kernel.onCpu && kernel.table->usedVariables.empty() &&
         cudastart::isPending();
}

void launchHere(const abi::Clauses &clauses, const KernelCall &call, SiteRecord &site,
                Counters &counters, Hints hints) {
  BlockSet blocks = {call.blocks()};
  bool runsAhead = mayRunAhead(clauses, *call.kernel);
  if (runsAhead) {
    WithoutGpu withoutGpu;
    if (replayTiny(clauses, call, site, counters))
      return;
    blocks = Launcher(clauses, call, site, counters, hints).launchAhead();
    if (blocks.empty())
      return;
  }
  // Allocating and waiting would end another thread's capture, which a plain launch leaves alone.
  RelaxedCapture relaxed(gpuMode() == GpuMode::Cuda);
  if (!runsAhead && !settings().check &&
      (replay(clauses, call, site, hints.endsStay || hints.endsRegion, counters) ||
       replayTiny(clauses, call, site, counters)))
    return;
  Launcher(clauses, call, site, counters, hints).launch(blocks);
}

void launchCall(const abi::Clauses &clauses, const KernelCall &call, SiteRecord &site,
                Counters &counters, Hints hints) {
  if (!spread::hasOtherDevices())
    return launchHere(clauses, call, site, counters, hints);
  spread::launch(clauses, call, site, counters, hints,
                 [&](const abi::Clauses &own, const KernelCall &part, Counters &counted,
                     Hints given) { launchHere(own, part, site, counted, given); });
}

std::optional<Filter> filterOf(const abi::Clauses &clauses, const Shape &shape) {
  if (!clauses.filter.evaluate)
    return std::nullopt;
  trace::noteRoute(trace::Route::Filtered);
  // The check watches what this thread reads.
  if (settings().check)
    return Filter(clauses.filter, shape, 1, forEachInTurn);
  Executor &executor = Machine::get().executor;
  return Filter(clauses.filter, shape, executor.threads(),
                std::bind_front(&Executor::forEach, &executor));
}

/// A filter speaks of the blocks that were written.
bool mayTune(const abi::Clauses &clauses, const Kernel &kernel) {
  return clauses.tunes && !kernel.table->shapeObstacle && !clauses.filter.evaluate &&
         !settings().check && settings().techniques.tunes;
}

/// The check evaluates a condition before the launch has waited for what that may read.
void waitBeforeCheckedFilter(ProgramStream stream) {
  check::RuntimeAccess access;
  std::shared_ptr<Station> station = Machine::get().currentGpu();
  if (station && !station->gpu->isCapturing(stream))
    station->gpu->waitForStream(stream);
}

} // namespace

void launchAndWait(const abi::Clauses &clauses, const KernelCall &call, SiteRecord &site,
                   Hints hints) {
  Counters counters;
  std::exception_ptr failure = failureOf([&] {
    launchCall(clauses, call, site, counters, hints);
    if (counters.blocksOnGpu > 0)
      Machine::get().currentGpu()->gpu->waitForStream(clauses.stream);
  });
  site.add(counters);
  if (failure)
    std::rethrow_exception(failure);
}

void launchAnnotated(const abi::Clauses &clauses, const void *function, const Shape &shape,
                     void **arguments) {
  SiteRecord &site = recordOf(clauses.site);
  trace::Statement statement(site, volume(shape.grid));
  Counters counters = {.launches = 1};
  residency::ThisThread &thread = residency::thisThread;
  Hints hints = {std::exchange(thread.endsStay, false), std::exchange(thread.endsRegion, false)};
  if (thread.stay)
    thread.stay->forgetAnnouncements();
  const Kernel *kernel = nullptr;
  try {
    if (!settings().error.empty())
      throw std::runtime_error(settings().error);
    refuseForkedChild();
    residency::refusePerBlockCode();
    cudaend::Use use;
    if (std::ranges::count(shape.grid, 0U) == 0) {
      // A task's errors wait for the end of its region, but a filter is evaluated before that.
      bool isActor = pipeline::takes(clauses);
      bool isTask = tasks::isCollecting();
      if (!isActor && !isTask && !thread.use && thread.captures == 0)
        tasks::beforeOtherWork();
      if (!isTask || clauses.filter.evaluate)
        checkShape(shape);
      kernel = registry::findKernel(function);
      if (!kernel)
        throw std::runtime_error("memcuda has no analysis of this kernel; compile the file that "
                                 "defines it with memcuda");
      KernelCall call = packCall(*kernel, shape, arguments);
      if (mayTune(clauses, *kernel))
        call.tunedFor = &site;
      std::optional<Filter> filter = filterOf(clauses, shape);
      call.filter = filter ? &*filter : nullptr;
      std::optional<check::RuntimeAccess> access;
      if (settings().check && filter)
        waitBeforeCheckedFilter(clauses.stream);
      if (settings().check)
        access.emplace(clauses, call);
      if (isActor)
        pipeline::launch(clauses, std::move(call), site);
      else if (isTask)
        tasks::collect(clauses, std::move(call), site);
      else
        launchCall(clauses, call, site, counters, hints);
    }
  } catch (const ProgramException &failure) {
    site.add(counters);
    std::rethrow_exception(failure.thrown);
  } catch (const std::exception &error) {
    site.add(counters);
    bool hasStarted = counters.blocksOnGpu + counters.blocksOnCpu > 0;
    throw Error(site.describe(error.what() + (hasStarted ? lostOutputsText(*kernel->table) : "") +
                              residency::describeLosses()));
  }
  site.add(counters);
}

} // namespace memcuda
