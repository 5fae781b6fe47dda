#include "runtime/planning/Planner.h"

#include "runtime/support/Arithmetic.h"

#include <map>

namespace memcuda {
namespace {

constexpr MemoryId gpuMemory = 1;

/// The footprints of all of a kernel's pointers as one, since they may overlap.
struct Touched {
  ByteSet read;
  ByteSet sure;
  ByteSet unsure;
};

template <class Parts> Touched unionOf(const Parts &parts) {
  auto gather = [&](auto member) {
    std::vector<ByteRange> ranges;
    for (const auto &part : parts)
      ranges.insert(ranges.end(), member(part).begin(), member(part).end());
    return ByteSet(std::move(ranges));
  };
  Touched all = {gather([](auto &part) -> auto & { return part.read; }),
                 gather([](auto &part) -> auto & { return part.sure; }),
                 gather([](auto &part) -> auto & { return part.unsure; })};
  all.unsure -= all.sure;
  return all;
}

/// Orders the uploads, runs and downloads of a pass. All chunks work on one copy of the memory,
/// so they may run in any order, just as the blocks of one launch may.
class Pipeline {
public:
  Pipeline(Packer &packer, const Touched &all, std::vector<Step> &steps)
      : packer(packer), needed(all.read | all.unsure), written(all.sure | all.unsure),
        steps(steps) {}

  void addChunk(const BlockBox &blocks, const Touched &touched) {
    // A byte must arrive before any chunk writes it, even one that does not read it.
    ByteSet writes = touched.sure | touched.unsure;
    ByteSet inputs = (touched.read | writes) & needed;
    packer.addUploads(directory.missingFrom(gpuMemory, inputs));
    for (Step &step : packer.take()) {
      std::vector<ByteRange> ranges;
      ranges.reserve(step.uploads.size());
      for (const Transfer &upload : step.uploads)
        ranges.push_back(upload.host);
      directory.recordCopy(ByteSet(std::move(ranges)), gpuMemory, add(std::move(step)));
    }
    WorkId run = add({.after = arrivalOf(inputs), .gpuBlocks = {blocks}});

    for (auto &[earlier, bytes] : groupBy(writes, &Directory::State::writtenBy))
      directory.recordWrite(bytes, gpuMemory, earlier == noWork ? run : add({{earlier, run}}));
  }

  /// Each byte comes back once, after the last chunk that may write it.
  void addDownloads() {
    for (auto &[writer, bytes] : groupBy(written, &Directory::State::writtenBy)) {
      packer.addDownloads(bytes);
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
  /// The steps before this belong to earlier chunks.
  WorkId chunkStart = 0;
};

} // namespace

GpuPlanner::GpuPlanner(const LaunchFootprints &launch, std::vector<PointerTraits> traits,
                       const BlockSet &blocks, bool mayCut, GpuTuning tuning)
    : launch(launch), traits(std::move(traits)), pending(blocks.begin(), blocks.end()),
      mayCut(mayCut), tuning(tuning) {}

AxisOrder GpuPlanner::axisOrder() {
  if (!order)
    order = bestAxisOrder(launch);
  return *order;
}

Sharing GpuPlanner::sharingFor(const BlockBox &pass) const {
  return pass == launch.grid() ? Sharing::AllBlocksOneCopy : Sharing::SeparateCopies;
}

int64_t GpuPlanner::estimateBytes(const Footprint &footprint) const {
  std::vector<ByteRange> spans;
  spans.reserve(footprint.size());
  for (const PointerFootprint &pointer : footprint)
    spans.push_back(pointer.span);
  return layOut(launch, traits, spans, unionOf(footprint).unsure).bytes;
}

std::optional<Plan> GpuPlanner::planPass(int64_t memoryLimit) {
  do {
    BlockBox pass = pending.front();
    Footprint footprint = launch.of({pass}, sharingFor(pass));
    leastBytes = estimateBytes(footprint);
    if (leastBytes > memoryLimit)
      continue;
    Plan result = plan(pass, footprint);
    leastBytes = result.deviceBytes;
    if (leastBytes <= memoryLimit)
      return result;
  } while (cutFirstPass(memoryLimit));
  return std::nullopt;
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

Plan GpuPlanner::plan(const BlockBox &pass, const Footprint &footprint) {
  bool isShort = trafficOf(footprint) <= tuning.shortBytes;
  std::vector<BlockBox> chunks = {pass};
  if (mayCut && !isShort)
    chunks = cutIntoChunks(launch, pass, footprint, axisOrder(), tuning.chunk);

  std::vector<Touched> touched;
  std::vector<ByteRange> spans(footprint.size());
  for (const BlockBox &chunk : chunks) {
    Footprint part = chunk == pass ? footprint : launch.of({chunk}, sharingFor(pass));
    for (size_t index = 0; index < part.size(); ++index)
      spans[index] = hull(spans[index], part[index].span);
    touched.push_back(unionOf(part));
  }
  Touched all = unionOf(touched);
  Layout layout = layOut(launch, traits, spans, all.unsure);

  ByteSet pinned;
  for (const PointerTraits &pointer : traits)
    pinned |= pointer.pinned;
  Plan result = {{}, layout.bytes, layout.alignment, layout.pointers};
  Packer packer(layout, pinned, all.unsure, tuning.pieces);
  if (isShort) {
    packer.addUploads(all.read | all.unsure);
    packer.addRun({pass});
    packer.addDownloads(all.sure | all.unsure);
    result.steps = packer.take();
    // Padding may have made more than one step of it.
    for (WorkId id = 1; id < result.steps.size(); ++id)
      result.steps[id].after = {id - 1};
    return result;
  }

  Pipeline pipeline(packer, all, result.steps);
  for (size_t index = 0; index < chunks.size(); ++index)
    pipeline.addChunk(chunks[index], touched[index]);
  pipeline.addDownloads();
  return result;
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
