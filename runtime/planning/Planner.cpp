#include "runtime/planning/Planner.h"

#include "runtime/support/Arithmetic.h"

#include <map>

namespace memcuda {
namespace {

constexpr MemoryId gpuMemory = 1;

/// Orders the uploads, runs and downloads of a pass. All chunks work on one copy of the memory,
/// so they may run in any order, just as the blocks of one launch may.
class Pipeline {
public:
  /// `needed` is uploaded and `written` is downloaded.
  Pipeline(Packer &packer, ByteSet needed, ByteSet written, std::vector<Step> &steps)
      : packer(packer), needed(std::move(needed)), written(std::move(written)), steps(steps) {}

  void addChunk(const BlockBox &blocks, const Touched &touched) {
    // Claiming the gaps between rows too only adds order, and keeps the directory small.
    ByteSet writes = touched.written().withGapsClosed(Packer::shortGapBytes);
    // A byte must arrive before any chunk claims it, even one that does not read it.
    ByteSet inputs = (touched.read | writes) & needed;
    addUploads(inputs);
    WorkId run = add({.after = arrivalOf(inputs), .gpuBlocks = {blocks}});

    for (auto &[earlier, bytes] : groupBy(writes, &Directory::State::writtenBy))
      directory.recordWrite(bytes, gpuMemory, earlier == noWork ? run : add({{earlier, run}}));
  }

  void addUploads(const ByteSet &bytes) {
    packer.addUploads(directory.missingFrom(gpuMemory, bytes));
    for (Step &step : packer.take()) {
      if (!step.uploads.front().slot)
        paceDirectUpload(step);
      std::vector<ByteRange> ranges;
      ranges.reserve(step.uploads.size());
      for (const Transfer &upload : step.uploads)
        ranges.push_back(upload.host);
      directory.recordCopy(ByteSet(std::move(ranges)), gpuMemory, add(std::move(step)));
    }
  }

  /// Each byte comes back once, after the last chunk that may write it.
  void addDownloads() {
    ByteSet claimed = directory.missingFrom(hostMemory, written.hull());
    for (auto &[writer, bytes] : groupBy(claimed, &Directory::State::writtenBy)) {
      packer.addDownloads(written & bytes);
      for (Step &step : packer.take()) {
        step.after = {writer};
        add(std::move(step));
      }
    }
  }

private:
  WorkId add(Step step) {
    steps.push_back(std::move(step));
    return steps.size() - 1;
  }

  /// Nothing else holds back uploads that need no staging. All at once they would share the link,
  /// and the first chunk would arrive with the last.
  void paceDirectUpload(Step &next) {
    constexpr size_t inFlight = 3;
    if (directUploads.size() >= inFlight)
      next.after = {directUploads[directUploads.size() - inFlight]};
    directUploads.push_back(steps.size());
  }

  std::map<WorkId, ByteSet> groupBy(const ByteSet &bytes, WorkId Directory::State::*work) const {
    std::map<WorkId, std::vector<ByteRange>> ranges;
    for (const Directory::Entry &entry : directory.lookUp(bytes))
      ranges[entry.state.*work].push_back(entry.range);
    std::map<WorkId, ByteSet> groups;
    for (auto &[id, list] : ranges)
      groups[id] = ByteSet(std::move(list));
    return groups;
  }

  /// The steps to wait for. Many earlier uploads are replaced by one step that joins them, or an
  /// input that every chunk reads would cost each of them an edge per piece.
  std::vector<WorkId> arrivalOf(const ByteSet &inputs) {
    constexpr size_t manyUploads = 8;
    std::vector<WorkId> uploads;
    std::vector<WorkId> shared;
    std::vector<ByteRange> sharedRanges;
    for (auto &[upload, bytes] : groupBy(inputs, &Directory::State::copiedBy)) {
      (upload < chunkStart ? shared : uploads).push_back(upload);
      if (upload < chunkStart)
        sharedRanges.insert(sharedRanges.end(), bytes.begin(), bytes.end());
    }
    if (shared.size() > manyUploads) {
      shared = {add({shared})};
      directory.recordCopy(ByteSet(std::move(sharedRanges)), gpuMemory, shared.front());
    }
    chunkStart = steps.size();
    uploads.insert(uploads.end(), shared.begin(), shared.end());
    return uploads;
  }

  Packer &packer;
  ByteSet needed;
  ByteSet written;
  std::vector<Step> &steps;
  Directory directory;
  std::vector<WorkId> directUploads;
  /// The steps before this belong to earlier chunks.
  WorkId chunkStart = 0;
};

} // namespace

GpuPlanner::GpuPlanner(const LaunchFootprints &launch, std::vector<PointerTraits> traits,
                       const BlockSet &blocks, bool mayCut, GpuTuning tuning, ForEach forEach,
                       Residents residents)
    : launch(launch), traits(std::move(traits)), pending(blocks.begin(), blocks.end()),
      mayCut(mayCut), tuning(tuning), forEach(std::move(forEach)), residents(std::move(residents)) {
}

AxisOrder GpuPlanner::axisOrder() {
  if (!order)
    order = bestAxisOrder(launch);
  return *order;
}

Sharing GpuPlanner::sharingFor(const BlockBox &pass) const {
  return pass == launch.grid() ? Sharing::AllBlocksOneCopy : Sharing::SeparateCopies;
}

int64_t GpuPlanner::estimateBytes(const Footprint &footprint) const {
  ByteSet unsure = unionOf(footprint).unsure - residents.staying;
  return layOut(launch, traits, spansOf({&footprint, 1}), unsure, residents).bytes;
}

std::optional<Plan> GpuPlanner::planPass(int64_t memoryLimit) {
  do {
    BlockBox pass = pending.front();
    planned = launch.of({pass}, sharingFor(pass));
    const Footprint &footprint = planned;
    // A plan for a pass that is far too large would be slow to make, and of no use.
    bool isShort = trafficOf(footprint, residents) <= tuning.shortBytes;
    leastBytes = isShort ? 0 : estimateBytes(footprint);
    if (leastBytes > memoryLimit)
      continue;
    Plan result = isShort ? shortPlan(pass, footprint) : pipelinedPlan(pass, footprint);
    leastBytes = result.deviceBytes;
    if (leastBytes <= memoryLimit)
      return result;
  } while (cutFirstPass(memoryLimit));
  return std::nullopt;
}

int64_t GpuPlanner::bytesWanted() const {
  return estimateBytes(launch.of({pending.front()}, sharingFor(pending.front())));
}

BlockBox GpuPlanner::popPass() {
  BlockBox pass = pending.front();
  pending.pop_front();
  return pass;
}

/// Replaces the first pass by slices of the largest size that a sample says will fit.
bool GpuPlanner::cutFirstPass(int64_t memoryLimit) {
  BlockBox pass = pending.front();
  if (!mayCut || pass.count() == 1)
    return false;
  auto bytesFor = [&](uint64_t blocks) {
    BlockBox sample = middleSlice(pass, blocks, axisOrder());
    return estimateBytes(launch.of({sample}, Sharing::SeparateCopies));
  };
  leastBytes = bytesFor(1);
  if (leastBytes > memoryLimit)
    return false;

  // Alignment differs from slice to slice, so the sample leaves some room.
  int64_t aim = memoryLimit - memoryLimit / 16;
  uint64_t fits = 1;
  uint64_t tooMany = pass.count();
  while (tooMany - fits > fits / 8 + 1) {
    uint64_t middle = fits + (tooMany - fits) / 2;
    (bytesFor(middle) <= aim ? fits : tooMany) = middle;
  }
  std::vector<BlockBox> slices = slice(pass, fits, axisOrder());
  pending.pop_front();
  pending.insert(pending.begin(), slices.begin(), slices.end());
  return true;
}

std::vector<ByteRange> GpuPlanner::registrations() const {
  std::vector<ByteRange> pinned;
  for (const PointerTraits &pointer : traits)
    if (!pointer.pinned.empty())
      pinned.push_back(pointer.pinned);
  return pinned;
}

Plan GpuPlanner::shortPlan(const BlockBox &pass, const Footprint &footprint) const {
  // The CPU compares this much in less time than the GPU takes to start two more kernels.
  constexpr int64_t fewUnsureBytes = 64 * KiB;
  Touched all = unionOf(footprint);
  ByteSet unsure = all.unsure - residents.staying;
  if (!unsure.empty() && unsure.bytes() <= fewUnsureBytes) {
    Plan plan = shortPlan(pass, footprint, all, Packer::Baseline::Upload);
    if (plan.steps.size() == 1)
      return plan;
  }
  return shortPlan(pass, footprint, all, Packer::Baseline::Snapshot);
}

Plan GpuPlanner::shortPlan(const BlockBox &pass, const Footprint &footprint, const Touched &all,
                           Packer::Baseline baseline) const {
  ByteSet unsure = all.unsure - residents.staying;
  Layout layout = layOut(launch, traits, spansOf({&footprint, 1}),
                         baseline == Packer::Baseline::Snapshot ? unsure : ByteSet(), residents);
  Packer packer(layout, registrations(), {unsure, baseline, all.unsure & residents.snapshotted},
                tuning.pieces);
  packer.addUploads(all.needed() - residents.present);
  packer.addRun({pass});
  packer.addDownloads(residents.downloadsOf(all));
  Plan plan = {packer.take(), layout.bytes, layout.alignment, std::move(layout.pointers)};
  // Padding may have made more than one step of it.
  for (WorkId id = 1; id < plan.steps.size(); ++id)
    plan.steps[id].after = {id - 1};
  return plan;
}

Plan GpuPlanner::pipelinedPlan(const BlockBox &pass, const Footprint &footprint) {
  std::vector<BlockBox> chunks = {pass};
  if (mayCut)
    chunks = cutIntoChunks(launch, pass, footprint, axisOrder(), tuning.chunk, residents);
  std::vector<Footprint> parts(chunks.size());
  std::vector<Touched> touched(chunks.size());
  forEach(chunks.size(), [&](size_t index) {
    parts[index] = chunks[index] == pass ? footprint : launch.of({chunks[index]}, sharingFor(pass));
    touched[index] = unionOf(parts[index]);
  });

  // The chunks may touch less than the pass seems to, but kept data is accounted for by the pass.
  bool keepsData = !residents.homes.empty();
  Touched all = keepsData ? unionOf(footprint) : unionOf(touched);
  if (keepsData)
    parts.push_back(footprint);
  ByteSet unsure = all.unsure - residents.staying;
  ByteSet needed = all.needed() - residents.present;
  Layout layout = layOut(launch, traits, spansOf(parts), unsure, residents);
  Plan plan = {{}, layout.bytes, layout.alignment, layout.pointers};
  Packer packer(layout, registrations(),
                {.unsure = unsure, .lasting = all.unsure & residents.snapshotted}, tuning.pieces);
  Pipeline pipeline(packer, needed, residents.downloadsOf(all), plan.steps);
  for (size_t index = 0; index < chunks.size(); ++index)
    pipeline.addChunk(chunks[index], touched[index]);
  if (keepsData)
    pipeline.addUploads(needed);
  pipeline.addDownloads();
  return plan;
}

void addCpuSteps(Plan &plan, const BlockSet &blocks, const Shape &shape, unsigned workers) {
  // Several steps a worker even out blocks of unequal cost. A step of fewer threads than this is
  // usually over before another worker has woken.
  constexpr uint64_t stepsPerWorker = 16;
  constexpr uint64_t leastThreads = 2048;
  uint64_t limit = std::max(ceilDivide(blockCount(blocks), workers * stepsPerWorker),
                            ceilDivide(leastThreads, volume(shape.block)));
  for (const BlockBox &box : blocks)
    for (const BlockBox &piece : slice(box, limit, rowMajor))
      plan.steps.push_back({.cpuBlocks = {piece}});
}

} // namespace memcuda
