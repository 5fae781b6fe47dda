#include "runtime/launch/Passes.h"

#include <utility>

namespace memcuda {
namespace {

GpuTuning tuningFor(int64_t traffic, const Station &station, unsigned threads,
                    const PassOptions &options) {
  // A smaller launch gets smaller parts, so that it still has a pipeline and uses every worker.
  constexpr int64_t chunksWanted = 64;
  GpuTuning tuning = {.chunk = {.bytes = std::clamp(traffic / chunksWanted, 4 * MiB, 32 * MiB),
                                .leastBlocks = uint64_t{2} * station.gpu->multiprocessors(),
                                .leastRangeBytes = 32 * KiB},
                      .pieces = {.staged = std::clamp(traffic / (Station::slotsPerStager * threads),
                                                      256 * KiB, Station::pieceBytes),
                                 .direct = 8 * MiB},
                      .shortBytes = 1 * MiB};
  if (options.stream) {
    tuning.pieces.staged = tuning.shortBytes = Station::streamPieceBytes;
    tuning.chunk.bytes = 3 * Station::streamPieceBytes;
  } else if (traffic <= tuning.shortBytes) {
    tuning.pieces.staged = Station::pieceBytes;
  }

  if (options.chunkBytes) {
    int64_t piece = std::max(*options.chunkBytes, pageBytes);
    tuning.chunk = {*options.chunkBytes, 1, std::min(*options.chunkBytes / 256, 32 * KiB)};
    tuning.pieces = {std::min(tuning.pieces.staged, piece), piece};
    tuning.shortBytes = std::min(tuning.shortBytes, *options.chunkBytes);
  }
  return tuning;
}

void count(const Plan &plan, Counters &counters) {
  for (const Step &step : plan.steps) {
    for (const Transfer &upload : step.uploads)
      counters.bytesToGpu += upload.host.size();
    for (const Transfer &download : step.downloads)
      counters.bytesFromGpu += download.host.size();
    counters.chunks += step.gpuBlocks.size();
    counters.blocksOnGpu += blockCount(step.gpuBlocks);
    counters.blocksOnCpu += blockCount(step.cpuBlocks);
  }
}

} // namespace

PassOutcome runPasses(Executor &executor, Station &station, const KernelCall &call,
                      const LaunchFootprints &footprints, std::vector<PointerTraits> traits,
                      const BlockSet &blocks, PassOptions options, Counters &counters) {
  bool mayCut = !call.kernel->table->chunkObstacle && station.gpu->canRunParts(call);
  GpuTuning tuning = tuningFor(trafficOf(footprints.whole()), station, executor.threads(), options);
  GpuPlanner planner(footprints, std::move(traits), blocks, mayCut, tuning,
                     [&](size_t count, const auto &body) {
                       // A few footprints take less time than waking a worker does.
                       constexpr size_t few = 8;
                       if (count > few)
                         return executor.forEach(count, body);
                       for (size_t index = 0; index < count; ++index)
                         body(index);
                     });

  PassOutcome outcome;
  int64_t limit = options.memoryLimit;
  while (!planner.finished()) {
    std::optional<Plan> plan = planner.planPass(limit - pageBytes);
    if (!plan) {
      outcome.left.push_back(planner.popPass());
      outcome.bytesNeeded = std::max(outcome.bytesNeeded, planner.leastBytesNeeded());
      continue;
    }
    int64_t bytes = PlanRun::blockBytesFor(*plan);
    DevicePool::Block block = station.pool.acquire(bytes, [&] { station.finishStreamWork(); });
    if (!block) {
      // Asking how much is free is slow, and out of date at once, so the limit is found by trial.
      limit = std::min(limit, bytes) / 2;
      continue;
    }

    addCpuSteps(*plan, std::exchange(options.alongsideOnCpu, {}), call.shape, executor.threads());
    count(*plan, counters);
    counters.peakGpuBytes = std::max<uint64_t>(counters.peakGpuBytes, station.pool.bytesInUse());
    auto run = std::make_shared<const PlanRun>(std::move(*plan), call, std::move(block));
    if (options.stream)
      executor.enqueue(run, station, *options.stream);
    else
      executor.execute(*run, &station);
    planner.popPass();
  }
  outcome.left.insert(outcome.left.end(), options.alongsideOnCpu.begin(),
                      options.alongsideOnCpu.end());
  return outcome;
}

} // namespace memcuda
