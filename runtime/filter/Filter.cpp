#include "runtime/filter/Filter.h"

#include "runtime/support/Failure.h"

#include "runtime/residency/ThisThread.h"
#include "runtime/support/Arithmetic.h"
#include "runtime/trace/Trace.h"

#include <algorithm>

namespace memcuda {
namespace {

void appendRun(BlockSet &runs, const BlockBox &run) {
  BlockBox *last = runs.empty() ? nullptr : &runs.back();
  if (last &&
      Dim3{last->origin[0] + last->extent[0], last->origin[1], last->origin[2]} == run.origin)
    last->extent[0] += run.extent[0];
  else
    runs.push_back(run);
}

BlockBox partOfLine(BlockBox line, uint32_t first, uint32_t count) {
  line.origin[0] += first;
  line.extent[0] = count;
  return line;
}

} // namespace

void appendRuns(BlockSet &runs, const BlockSet &more) {
  for (const BlockBox &run : more)
    appendRun(runs, run);
}

void Filter::evaluate(const BlockBox &line, BlockSet &runs) const {
  residency::PerBlockCode hostCode;
  std::array<bool, 1024> verdicts;
  for (uint32_t done = 0; done < line.extent[0]; done += verdicts.size()) {
    BlockBox batch =
        partOfLine(line, done, std::min<uint32_t>(verdicts.size(), line.extent[0] - done));
    try {
      condition.evaluate(condition.closure, blockOf(shape, batch.origin), batch.extent[0],
                         verdicts.data());
    } catch (...) {
      throw ProgramException{std::current_exception()};
    }
    bool *end = verdicts.data() + batch.extent[0];
    for (bool *first = verdicts.data(); (first = std::find(first, end, true)) != end;) {
      bool *last = std::find(first, end, false);
      appendRun(runs, partOfLine(batch, first - verdicts.data(), last - first));
      first = last;
    }
  }
}

void Filter::lookUp(const BlockBox &line, BlockSet &runs) const {
  auto placeOf = [](const BlockBox &run, uint32_t step) {
    return Dim3{run.origin[2], run.origin[1], run.origin[0] + step};
  };
  auto first = std::ranges::partition_point(
      *known, [&](const BlockBox &run) { return placeOf(run, run.extent[0]) <= placeOf(line, 0); });
  auto last = std::ranges::partition_point(
      *known, [&](const BlockBox &run) { return placeOf(run, 0) < placeOf(line, line.extent[0]); });
  appendRuns(runs, blocksWithin({first, last}, line));
}

BlockSet Filter::sift(const BlockSet &blocks) const {
  std::optional<trace::Span> span;
  if (!known)
    span.emplace(trace::Activity::Filter, blockCount(blocks));
  BlockSet runs;
  for (const BlockBox &box : blocks) {
    BlockBox{box.origin, {1, box.extent[1], box.extent[2]}}.forEachBlock([&](Dim3 start) {
      BlockBox line = {start, {box.extent[0], 1, 1}};
      known ? lookUp(line, runs) : evaluate(line, runs);
    });
  }
  return runs;
}

std::vector<BlockBox> Filter::piecesOf(const BlockBox &box, size_t boxes) const {
  // A condition may take a nanosecond or a millisecond, so only the threads decide. A few boxes are
  // in work at a time.
  constexpr uint64_t piecesPerThread = 16;
  constexpr uint64_t leastBlocks = 8;
  uint64_t pieces = std::max<uint64_t>(piecesPerThread * threads / boxes, ceilDivide(threads, 2U));
  return slice(box, std::max(ceilDivide(box.count(), pieces), leastBlocks), rowMajor);
}

BlockSet Filter::siftInParallel(const BlockSet &blocks) const {
  std::vector<BlockBox> pieces;
  for (const BlockBox &box : blocks)
    std::ranges::copy(piecesOf(box, blocks.size()), std::back_inserter(pieces));
  std::vector<BlockSet> parts(pieces.size());
  forEach(pieces.size(), [&](size_t piece) { parts[piece] = sift({pieces[piece]}); });
  BlockSet runs;
  for (const BlockSet &part : parts)
    appendRuns(runs, part);
  return runs;
}

const BlockSet &Filter::survivors() {
  if (!known)
    known = siftInParallel({{{0, 0, 0}, shape.grid}});
  return *known;
}

bool Filter::rejects(Dim3 block) {
  survivors();
  return sift({BlockBox{block}}).empty();
}

} // namespace memcuda
