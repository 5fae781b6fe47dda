#include "runtime/filter/FilteredPass.h"

#include "runtime/filter/Filter.h"
#include "runtime/planning/Counting.h"
#include "runtime/trace/Trace.h"

#include <utility>

namespace memcuda {

FilteredPass::FilteredPass(Parts given, Counters &counters)
    : parts(given), outline(*parts.run.plan.outline), filter(*parts.run.call().filter),
      planner(outline, parts.company), bands(outline.bands.size()), job(actions(), &parts.station),
      counters(counters) {
  std::vector<WorkId> ends;
  for (size_t number = 0; number < bands.size(); ++number) {
    addBand(number);
    ends.push_back(bands[number].ended);
  }
  addWork([this] { planEnd(); }, ends);
}

void FilteredPass::execute() {
  trace::noteRoute(trace::Route::Pipeline);
  parts.executor.run(job, parts.run.bytesMoved());
}

Job::Actions FilteredPass::actions() {
  Job::Actions result = {
      .runOnHost = [this](WorkId id) { taskOf(id).work(); },
      .start = [this](WorkId id,
                      Slot &slot) { parts.run.start(*taskOf(id).step, *slot.queue, slot.buffer); },
      // The step's memory serves later bands.
      .end =
          [this](WorkId id, Slot &slot) {
            parts.run.end(*std::exchange(taskOf(id).step, nullptr), slot.buffer);
          }};
  if (parts.gate)
    result.joined = [this](WorkId id) {
      if (auto band = std::ranges::find(bands, id, &Band::ended); band != bands.end())
        parts.gate->ended(band - bands.begin());
    };
  return result;
}

FilteredPass::Task &FilteredPass::taskOf(WorkId id) {
  std::scoped_lock lock(mutex);
  return tasks[id];
}

WorkId FilteredPass::addWork(std::function<void()> work, const std::vector<WorkId> &after) {
  tasks.push_back({std::move(work)});
  return job.add(Job::Kind::Brief, after);
}

WorkId FilteredPass::addHold() {
  tasks.emplace_back();
  return job.hold();
}

/// Returns what follows them all: the steps, or `after` if there are none.
std::vector<WorkId> FilteredPass::addSteps(std::vector<Step> steps,
                                           const std::vector<WorkId> &after) {
  std::scoped_lock lock(mutex);
  std::vector<WorkId> ids;
  for (Step &step : steps) {
    countStep(step, counters);
    ids.push_back(job.add(Job::kindOf(step), after));
    tasks.push_back({.step = std::make_unique<Step>(std::move(step))});
  }
  return ids.empty() ? after : ids;
}

/// Tasks with low numbers go first, so a band is planned as soon as it has been sifted.
void FilteredPass::addBand(size_t number) {
  Band &band = bands[number];
  band.pieces = filter.piecesOf(outline.bands[number].blocks, bands.size());
  band.survivors.resize(band.pieces.size());
  std::vector<WorkId> turn;
  if (parts.gate && number >= Gate::stagedOffersAhead)
    turn = {bands[number - Gate::stagedOffersAhead].ended};
  std::vector<WorkId> sifted;
  for (size_t piece = 0; piece < band.pieces.size(); ++piece) {
    auto sift = [this, &band, number, piece] {
      if (isGranted(number))
        band.survivors[piece] = filter.sift({band.pieces[piece]});
    };
    sifted.push_back(addWork(sift, turn));
  }
  addWork([this, number] { planBand(number); }, sifted);
  band.uploaded = addHold();
  band.ended = addHold();
}

BlockSet FilteredPass::survivorsOf(size_t number) const {
  BlockSet runs;
  for (const BlockSet &piece : bands[number].survivors)
    appendRuns(runs, piece);
  return runs;
}

Step FilteredPass::runOf(BlockSet survivors, Place list) const {
  if (survivors.size() == 1 && parts.listForm == BlockList::Form::Indices)
    return {.gpuBlocks = std::move(survivors)};
  return {.listed = ListRun{{parts.listForm, parts.footprints.grid().extent, survivors}, list}};
}

void FilteredPass::planBand(size_t number) {
  trace::Span span(trace::Activity::Planning);
  const Outline::Band &band = outline.bands[number];
  BlockSet survivors = survivorsOf(number);
  uint64_t rejected = band.blocks.count() - blockCount(survivors);
  if (rejected == 0)
    survivors = {band.blocks};
  BandPlan plan;
  std::vector<Step> run;
  if (!survivors.empty()) {
    Footprint footprint = parts.footprints.ofSurvivors(survivors, band.footprint);
    ByteSet passing = parts.kept ? parts.kept->add(footprint, band) : ByteSet();
    plan = planner.plan(number, std::move(footprint), passing);
    if (!outline.runsWhole)
      run.push_back(runOf(std::move(survivors), band.list));
  }

  bool isOurs = isGranted(number);
  parts.executor.extend(job, [&] {
    counters.blocksFiltered += isOurs ? rejected : 0;
    job.release(bands[number].uploaded, addSteps(std::move(plan.uploads), {}));
    std::vector<WorkId> arrived = {bands[number].uploaded};
    for (size_t supplier : plan.suppliers)
      arrived.push_back(bands[supplier].uploaded);
    std::vector<WorkId> ran = addSteps(std::move(run), arrived);
    job.release(bands[number].ended, addSteps(std::move(plan.downloads), ran));
  });
}

void FilteredPass::planEnd() {
  trace::Span span(trace::Activity::Planning);
  BlockSet survivors;
  for (size_t number = 0; outline.runsWhole && number < bands.size(); ++number)
    appendRuns(survivors, survivorsOf(number));
  // Blocks that wait for each other count on the order of the grid.
  std::ranges::sort(survivors, {}, [](const BlockBox &run) {
    return Dim3{run.origin[2], run.origin[1], run.origin[0]};
  });
  std::vector<Step> run;
  if (!survivors.empty())
    run.push_back(runOf(std::move(survivors), outline.bands.front().list));
  std::vector<Step> downloads = planner.planLastDownloads();
  parts.executor.extend(job, [&] { addSteps(std::move(downloads), addSteps(std::move(run), {})); });
}

} // namespace memcuda
