#include "runtime/launch/OnGpu.h"

#include "runtime/launch/Machine.h"
#include "runtime/launch/Survivors.h"
#include "runtime/sharing/Sharing.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Text.h"
#include "runtime/trace/Trace.h"

#include <utility>

namespace memcuda {
namespace {

using Plans = LaunchCache<const Plan, 256>;

std::string shortageText(const PassOutcome &outcome, const Station &station) {
  std::string limit =
      station.pool.limit == INT64_MAX
          ? "is free"
          : "is free of the " + sizeText(station.pool.limit) + " that MEMCUDA_GPU_MEMORY allows";
  return "its smallest part needs " + sizeText(outcome.bytesNeeded) +
         " of GPU memory, which is more than " + limit;
}

} // namespace

bool GpuRoutes::isGpuShared() const { return sharing::lastContention(station.get()).takesGpu(); }

void GpuRoutes::capture() {
  trace::noteRoute(trace::Route::Captured);
  if (analysis.obstacles.needsOwnAddresses()) {
    const std::string &why = analysis.obstacles.toCopying;
    throw std::runtime_error("it cannot be captured into a graph, because " +
                             (why.empty() ? "it follows pointers to host memory" : why));
  }
  if (std::string why = obstacleToFiltering(*station->gpu, call); !why.empty())
    throw std::runtime_error("it cannot be captured into a graph, because " + why);
  if (analysis.footprints)
    captureResident(residentLaunch());
  else if (call.filter)
    captureSurvivors(*station, clauses.stream, call, counters);
  else
    runAsItIs({{{0, 0, 0}, call.shape.grid}}, /*waits=*/false);
}

BlockSet GpuRoutes::run(const BlockSet &blocks, bool mayCrawl) {
  if (blocks.empty())
    return {};
  problem = obstacleToFiltering(*station->gpu, call);
  if (!problem.empty())
    return blocks;
  if (analysis.obstacles.needsOwnAddresses())
    return runPartlyInPlace(blocks, mayCrawl);
  PassOutcome outcome = runWhereDataFits(blocks);
  if (outcome.left.empty())
    return {};
  problem = shortageText(outcome, *station);
  // Earlier passes may still be in the stream, and must end before anything else follows.
  station->gpu->waitForStream(clauses.stream);
  return mayCrawl ? runPartlyInPlace(outcome.left, mayCrawl) : outcome.left;
}

void GpuRoutes::runBeside(const BlockSet &blocks, CpuTeam &team, const Company &company) {
  runOnCopies(blocks, &team, &company);
}

BlockSet GpuRoutes::runPartlyInPlace(BlockSet blocks, bool mayCrawl) {
  getReady(/*waits=*/true);
  InPlace inPlace(*station->gpu, analysis);
  if (analysis.obstacles.needsOwnAddresses() && !inPlace.addWhatCannotMove(counters)) {
    problem = "the memory that the GPU would have to work on in place cannot be pinned";
    return blocks;
  }
  try {
    while (!blocks.empty()) {
      if (!problem.empty()) {
        if (!mayCrawl || !analysis.footprints || !inPlace.addWidestArray(blocks, counters))
          break;
        site.warnOnce("too large", "the GPU works on an array in place, because " + problem);
      }
      PassOutcome outcome = runWhereDataFits(blocks);
      station->gpu->waitForStream(clauses.stream);
      blocks = std::move(outcome.left);
      problem = blocks.empty() ? "" : shortageText(outcome, *station);
    }
  } catch (...) {
    // The registrations must outlast whatever did start.
    failureOf([&] { station->gpu->waitForStream(clauses.stream); });
    throw;
  }
  inPlace.finish();
  return blocks;
}

PassOutcome GpuRoutes::runWhereDataFits(const BlockSet &blocks) {
  if (!analysis.footprints) {
    if (!clauses.async)
      residency::awaitExposedData();
    if (call.filter)
      runSurvivors(*station, clauses.stream, call, blocks, counters);
    else
      runAsItIs(blocks, !clauses.async);
    return {};
  }
  auto outcome = runResident(residentLaunch(), blocks, [&] { getReady(/*waits=*/true); });
  analysis.footprints->undoWidening();
  // What stays may have left no room for what does not.
  if (outcome)
    return outcome->left.empty() ? *outcome : runOnCopies(outcome->left);
  if (call.kernel->table->effects.readsTextures)
    residency::awaitExposedData();
  // A kernel that works across the link keeps others off the GPU meanwhile, which copies do not.
  if (blocks == BlockSet{analysis.footprints->grid()} && !call.filter && !isGpuShared())
    if (PinnedRoutes *routes = PinnedRoutes::of(site, call, analysis))
      return runOnPinned(*routes);
  return runOnCopies(blocks);
}

void GpuRoutes::runAsItIs(const BlockSet &blocks, bool waits) {
  std::unique_ptr<Queue> stream = station->gpu->queueOf(clauses.stream);
  trace::noteRoute(trace::Route::Direct);
  trace::GpuSpan span(*stream, trace::Activity::Kernel, blockCount(blocks), call.kernel);
  stream->run(call, blocks);
  span.end();
  counters.chunks += blocks.size();
  counters.blocksOnGpu += blockCount(blocks);
  if (waits)
    stream->finish();
}

PassOutcome GpuRoutes::runOnPinned(PinnedRoutes &routes) {
  using Route = PinnedRoutes::Route;
  using Clock = std::chrono::steady_clock;
  const LaunchFootprints &footprints = *analysis.footprints;
  BlockBox grid = footprints.grid();
  BlockSet rest = {grid};
  auto runInPlace = [&](const BlockSet &blocks) {
    runAsItIs(blocks, !clauses.async);
    Touched touched = unionOf(footprints.of(blocks, Sharing::AllBlocksOneCopy));
    counters.bytesToGpu += touched.read.bytes();
    counters.bytesFromGpu += touched.written().bytes();
  };
  if (clauses.async && routes.best() == Route::Copies)
    return runOnCopies(rest);
  getReady(/*waits=*/!clauses.async);
  if (clauses.async) {
    runInPlace(rest);
    return {};
  }

  Route route = routes.next();
  auto traffic = static_cast<double>(trafficOf(footprints.whole()));
  uint64_t few =
      std::max<uint64_t>(grid.count() / 32, uint64_t{2} * station->gpu->multiprocessors());
  // A trial of a small launch would only measure the time that a kernel takes to start.
  if (route == Route::Trial && traffic > 64 * MiB && 2 * few < grid.count() &&
      mayCut(*station->gpu, call)) {
    Clock::time_point start = Clock::now();
    runInPlace(blocksBetween(grid, 0, few, rowMajor));
    rest = blocksBetween(grid, few, grid.count(), rowMajor);
    double part = static_cast<double>(few) / static_cast<double>(grid.count());
    if (!routes.passesTrial((Clock::now() - start) / (traffic * part)))
      return runOnCopies(rest);
    traffic *= 1 - part;
  }

  Clock::time_point start = Clock::now();
  PassOutcome outcome;
  if (route == Route::Copies)
    outcome = runOnCopies(rest);
  else
    runInPlace(rest);
  if (outcome.left.empty())
    routes.record(route, (Clock::now() - start) / traffic);
  return outcome;
}

std::optional<LaunchKey> GpuRoutes::keyOfPlan(const std::vector<PointerTraits> &traits,
                                              const Company *company) const {
  if (!analysis.hasLastingFootprints())
    return std::nullopt;
  LaunchKey key(clauses, call, site, station.get());
  for (size_t index = 0; index < traits.size(); ++index)
    key.add(analysis.arguments.pointers[index].tracked, traits[index].array, traits[index].ordered,
            traits[index].pinned, traits[index].doubtful);
  key.add(company ? company->leastChunks : 0);
  return key;
}

PassOutcome GpuRoutes::runOnCopies(const BlockSet &blocks, CpuTeam *team, const Company *company) {
  const LaunchFootprints &footprints = *analysis.footprints;
  const Touched &all = footprints.touched();
  // Atomics need the range lock until their results are back.
  bool staysInStream = clauses.async && !team && !call.filter &&
                       !residency::holdsAnyOf(all.all()) &&
                       std::ranges::none_of(footprints.whole(), &PointerFootprint::hasAtomics);
  getReady(/*waits=*/!staysInStream);
  PassOptions options = {
      .stream = staysInStream ? std::optional(clauses.stream) : std::nullopt,
      .team = team,
      .company = company,
      .chunkBytes = settings().chunkBytes,
      .sharesGpu = isGpuShared(),
      .memoryLimit = settings().gpuMemory,
      .makeRoom = [&](int64_t bytes) { return residency::makeRoom(*station, bytes); }};

  // The link is idle while a launch is planned.
  std::vector<PointerTraits> traits = analysis.traits();
  std::optional<LaunchKey> key;
  if (!staysInStream && blocks == BlockSet{footprints.grid()})
    key = keyOfPlan(traits, company);
  if (key) {
    key->add(options.sharesGpu);
    options.knownPlan = Plans::get().find(*key);
  }

  // Even what is about to be overwritten comes home, since the launch may yet fail to start.
  residency::HostWork work(all.all(), all.written());
  PassOutcome outcome = runPasses(Machine::get().executor, *station, call, footprints,
                                  std::move(traits), blocks, std::move(options), counters);
  work.finish();
  if (key && outcome.wholePlan)
    Plans::get().put(std::move(*key), outcome.wholePlan);
  return outcome;
}

ResidentLaunch GpuRoutes::residentLaunch() const {
  return {
      clauses,  call,  analysis.arguments,   *analysis.footprints, analysis.traits(), station, site,
      counters, hints, analysis.isRepeatable};
}

} // namespace memcuda
