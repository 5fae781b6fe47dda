#include "runtime/launch/Passes.h"

#include "runtime/executor/Streams.h"
#include "runtime/filter/FilteredPass.h"
#include "runtime/launch/Allowance.h"
#include "runtime/support/Failure.h"
#include "runtime/trace/Trace.h"

#include <list>
#include <utility>

namespace memcuda {
namespace {

constexpr int64_t shortBytes = 1 * MiB;

GpuTuning tuningFor(int64_t traffic, const Station &station, unsigned threads,
                    const PassOptions &options) {
  // A smaller launch gets smaller parts, so that it still has a pipeline and uses every worker.
  constexpr int64_t chunksWanted = 64;
  GpuTuning tuning = {.chunk = {.bytes = std::clamp(traffic / chunksWanted, 4 * MiB, 32 * MiB),
                                .leastBlocks = uint64_t{2} * station.gpu->multiprocessors(),
                                .leastRangeBytes = 32 * KiB},
                      .pieces = Station::piecesFor(traffic, threads),
                      .shortBytes = shortBytes};
  if (traffic <= shortBytes) {
    tuning.pieces.staged = Station::pieceBytes;
  } else if (options.stream) {
    tuning.pieces.staged = tuning.shortBytes = Station::streamPieceBytes;
    tuning.chunk.bytes = 3 * Station::streamPieceBytes;
  }
  // Each chunk's kernel waits for a turn, and costs the GPU a switch between programs.
  constexpr int64_t chunksAmongOthers = 4;
  if (options.sharesGpu && !options.stream)
    tuning.chunk.bytes = std::max(traffic / chunksAmongOthers, tuning.chunk.bytes);

  if (options.chunkBytes) {
    tuning.chunk = {*options.chunkBytes, 1, std::min(*options.chunkBytes / 256, 32 * KiB)};
    tuning.pieces = tuning.pieces.limitedTo(*options.chunkBytes);
    tuning.shortBytes = std::min(tuning.shortBytes, *options.chunkBytes);
  }
  return tuning;
}

/// Lets a pass start while the one before it ends, so that the link is never idle between them.
class Overlap {
public:
  Overlap(Executor &executor, Station &station) : executor(executor), station(station) {}

  void start(std::shared_ptr<const PlanRun> run, ByteSet written) {
    if (lastWritten.intersects(written))
      finishAll();
    lastWritten = std::move(written);
    running.emplace_back(executor, std::move(run), station);
  }

  void finishOldest() {
    if (running.empty())
      return;
    running.front().finish();
    running.pop_front();
  }

  void finishAll() {
    while (!running.empty())
      finishOldest();
  }

  size_t size() const { return running.size(); }

private:
  Executor &executor;
  Station &station;
  std::list<Executor::Running> running;
  ByteSet lastWritten;
};

void runAndWait(Executor &executor, Station &station, const PlanRun &run, CpuTeam *team,
                Counters &counters) {
  std::exception_ptr failure = failureOf([&] { executor.execute(run, station, team); });
  countPlan(run.plan, counters, team ? team->offersGranted() : UINT32_MAX);
  if (failure)
    std::rethrow_exception(failure);
}

/// Returns what it has done to kept data.
Footprint runFiltered(Executor &executor, Station &station, const PlanRun &run,
                      const LaunchFootprints &footprints, const PassOptions &options,
                      Counters &counters) {
  std::optional<KeptSurvivors> kept;
  if (options.afterPass)
    kept.emplace(footprints, run.plan.outline->residents, *options.forgottenBytes);
  FilteredPass({executor, station, run, footprints, *station.gpu->listFormOf(run.call()),
                options.team, options.company, kept ? &*kept : nullptr},
               counters)
      .execute();
  return kept ? kept->total() : Footprint();
}

} // namespace

bool mayCut(Gpu &gpu, const KernelCall &call) {
  return !call.kernel->table->chunkObstacle && gpu.canRunParts(call);
}

std::optional<DevicePool::Block> acquireBlock(Station &station, const Plan &plan,
                                              Counters &counters,
                                              const std::function<void()> &freeSome) {
  DevicePool::Block block;
  if (int64_t bytes = PlanRun::blockBytesFor(plan); bytes > 0) {
    block = station.pool.acquire(bytes, [&] {
      if (freeSome)
        freeSome();
      station.finishStreamWork();
    });
    if (!block)
      return std::nullopt;
  }
  counters.peakGpuBytes = std::max<uint64_t>(counters.peakGpuBytes, station.pool.bytesInUse());
  return block;
}

std::optional<Plan> planOneStep(const Station &station, const LaunchFootprints &footprints,
                                std::vector<PointerTraits> traits, const PassOptions &options) {
  trace::Span span(trace::Activity::Planning);
  int64_t traffic = trafficOf(footprints.whole(), options.residents);
  GpuTuning tuning = tuningFor(traffic, station, 1, options);
  if (traffic > tuning.shortBytes)
    return std::nullopt;
  std::optional<Plan> plan = GpuPlanner(footprints, std::move(traits), {footprints.grid()},
                                        /*mayCut=*/false, tuning, nullptr, options.residents)
                                 .planPass(options.memoryLimit);
  return plan && plan->steps.size() == 1 ? std::move(plan) : std::nullopt;
}

PassOutcome runPasses(Executor &executor, Station &station, const KernelCall &call,
                      const LaunchFootprints &footprints, std::vector<PointerTraits> traits,
                      const BlockSet &blocks, PassOptions options, Counters &counters) {
  // This also gives the twin whatever the program has since set on its kernel.
  bool cuts = mayCut(*station.gpu, call);
  if (const std::shared_ptr<const Plan> &plan = options.knownPlan) {
    if (options.team)
      options.team->accompany(*plan);
    if (std::optional<DevicePool::Block> block = acquireBlock(station, *plan, counters)) {
      runAndWait(executor, station, PlanRun(plan, call, std::move(*block)), options.team, counters);
      return {};
    }
  }
  trace::Span cutting(trace::Activity::Planning);
  int64_t traffic = trafficOf(footprints.whole(), options.residents);
  GpuTuning tuning = tuningFor(traffic, station, executor.threads(), options);
  tuning.isFiltered = call.filter != nullptr;
  GpuPlanner planner(
      footprints, std::move(traits), blocks, cuts, tuning,
      [&](size_t count, const auto &body) {
        // A few footprints take less time than waking a worker does.
        constexpr size_t few = 8;
        if (count > few)
          return executor.forEach(count, [&](size_t index) {
            trace::Span span(trace::Activity::Planning);
            body(index);
          });
        forEachInTurn(count, body);
      },
      std::move(options.residents), options.company);
  cutting.end();
  auto planPass = [&](int64_t bytes) {
    trace::Span span(trace::Activity::Planning);
    return planner.planPass(bytes);
  };

  PassOutcome outcome;
  Allowance allowance(station, options);
  Overlap overlap(executor, station);
  bool mayOverlap = cuts && !options.stream && !options.afterPass && !options.team &&
                    !call.filter && footprints.touched().unsure.empty();
  bool overlaps = false;
  while (!planner.finished()) {
    allowance.makeComfortable(planner);
    overlaps = overlaps ||
               (mayOverlap && allowance.isLimited() && planner.bytesWanted() > allowance.bytes());
    // Two must fit, with their sizes rounded up.
    std::optional<Plan> plan = overlaps ? planPass(allowance.bytes() / 9 * 4) : std::nullopt;
    if (!plan) {
      overlap.finishAll();
      plan = planPass(allowance.bytes());
    }
    if (overlap.size() > 1)
      overlap.finishOldest();
    if (!plan && allowance.growTo(planner.leastBytesNeeded()))
      continue;
    if (!plan && options.team)
      break;
    if (!plan || (options.beforePass && !options.beforePass(planner.plannedFootprint()))) {
      std::ranges::copy(planner.popPass(), std::back_inserter(outcome.left));
      outcome.bytesNeeded = std::max(outcome.bytesNeeded, planner.leastBytesNeeded());
      continue;
    }
    // The CPU starts now, since a first launch waits long for its device memory.
    if (options.team)
      options.team->accompany(*plan);
    std::optional<DevicePool::Block> block =
        acquireBlock(station, *plan, counters, [&] { overlap.finishOldest(); });
    if (!block) {
      allowance.wasRefused(PlanRun::blockBytesFor(*plan));
      continue;
    }

    auto shared = std::make_shared<const Plan>(std::move(*plan));
    auto run = std::make_shared<const PlanRun>(shared, call, std::move(*block));
    Footprint done = options.afterPass ? planner.plannedFootprint() : Footprint();
    if (options.stream || overlaps)
      countPlan(*shared, counters);
    if (options.stream)
      enqueuePlan(executor, run, traffic <= shortBytes ? Pieces::Small : Pieces::Large, station,
                  *options.stream);
    else if (overlaps)
      overlap.start(std::move(run), unionOf(planner.plannedFootprint()).written());
    else if (call.filter)
      done = runFiltered(executor, station, *run, footprints, options, counters);
    else
      runAndWait(executor, station, *run, options.team, counters);
    if (options.afterPass)
      planner.setPresent(options.afterPass(done));
    if (planner.popPass() == BlockSet{footprints.grid()})
      outcome.wholePlan = shared;
    if (options.team && options.team->offersGranted() < shared->offers.size())
      break;
  }
  overlap.finishAll();
  return outcome;
}

} // namespace memcuda
