#include "runtime/split/CpuTeam.h"

#include "runtime/devices/Stopwatch.h"
#include "runtime/filter/Filter.h"
#include "runtime/sharing/Sharing.h"
#include "runtime/support/Failure.h"
#include "runtime/trace/Trace.h"

#include <utility>

namespace memcuda {
namespace {

unsigned threadsAtHand(const Executor &executor) {
  return std::min(executor.threads(), sharing::threadAllowance());
}

} // namespace

double secondsNow() { return static_cast<double>(nanosecondsNow()) / 1e9; }

CpuTeam::CpuTeam(Executor &executor, Work given)
    : executor(executor), work(std::move(given)),
      dealing(blockCount(work.blocks), threadsAtHand(executor), work.guess) {
  trace::noteRoute(work.isBesideGpu ? trace::Route::Split : trace::Route::Cpu);
  int64_t bytes = work.reductions.bytes();
  if (bytes == 0)
    return;
  // Clearing a copy and folding it in must cost less than the locked instructions that it saves.
  auto threadsEach = static_cast<int64_t>(blockCount(work.blocks) * volume(work.call.shape.block) /
                                          executor.threads());
  if (bytes <= std::clamp(threadsEach, pageBytes, 4 * MiB))
    copies.resize(executor.threads() + 1);
  else if (work.isBesideGpu)
    copies.emplace_back(work.reductions.makeCopy(work.call));
}

CpuTeam::~CpuTeam() {
  failureOf([&] { stopWorkers(); });
}

const KernelCall &CpuTeam::callFor(unsigned thread) {
  if (copies.size() <= 1)
    return copies.empty() ? work.call : copies.front()->call;
  std::optional<Reductions::Copy> &copy = copies[thread];
  if (!copy) {
    copy = work.reductions.makeCopy(work.call);
    copy->call.exclusiveAtomics = work.reductions.coverAllAtomics();
  }
  return copy->call;
}

Job::Filling CpuTeam::fill(unsigned thread) {
  std::unique_lock lock(mutex);
  std::optional<Dealer::Range> piece = isStopping ? std::nullopt : dealing.takeForCpu(secondsNow());
  lock.unlock();
  if (!piece)
    return {};
  const KernelCall &call = callFor(thread);
  BlockSet blocks = blocksBetween(work.blocks, piece->first, piece->last, work.order);
  double start = secondsNow();
  if (work.call.filter)
    blocks = work.call.filter->sift(blocks);
  if (!blocks.empty()) {
    trace::Span span(trace::Activity::CpuBlocks, blockCount(blocks));
    runOnCpu(call, blocks);
  }
  double seconds = secondsNow() - start;

  lock.lock();
  rejected += piece->count() - blockCount(blocks);
  thread_local const Kernel *lastKernel = nullptr;
  dealing.cpuFinished(*piece, seconds,
                      std::exchange(lastKernel, work.call.kernel) != work.call.kernel);
  isStopping = isStopping || (yields && dealing.left().count() > 0 && yields(dealing));
  dealing.setThreads(threadsAtHand(executor));
  return {dealing.usefulThreads(), dealing.piecesAreBrief()};
}

void CpuTeam::startWorkers() {
  job.emplace(Job::Actions{.fill = [this](unsigned thread) { return fill(thread); }}, nullptr);
  job->filling = {dealing.usefulThreads(), dealing.piecesAreBrief()};
  executor.start(*job);
}

void CpuTeam::joinWorkers() {
  if (!job)
    return;
  std::exception_ptr failure = failureOf([&] { executor.join(*job); });
  job.reset();
  if (failure)
    std::rethrow_exception(failure);
}

void CpuTeam::stopWorkers() {
  std::unique_lock lock(mutex);
  isStopping = true;
  lock.unlock();
  joinWorkers();
}

void CpuTeam::accompany(const Plan &plan) {
  if (plan.excludesCpu)
    stopWorkers();
  std::unique_lock lock(mutex);
  top = dealing.left().last;
  starts.clear();
  for (const Offer &offer : plan.offers)
    starts.push_back((starts.empty() ? top : starts.back()) - offer.blocks);
  dealing.expectChunks(starts);
  if (plan.excludesCpu)
    return dealing.benchCpu();
  isStopping = false;
  lock.unlock();
  if (!job)
    startWorkers();
}

void CpuTeam::startAlone() {
  dealing.dismissGpu();
  startWorkers();
}

bool CpuTeam::hasBlocksLeft() {
  std::scoped_lock lock(mutex);
  return dealing.left().count() > 0;
}

bool CpuTeam::grants(uint32_t offer) {
  std::scoped_lock lock(mutex);
  return dealing.takeForGpu(starts[offer], secondsNow());
}

void CpuTeam::ended(uint32_t offer) {
  std::scoped_lock lock(mutex);
  if (starts[offer] >= dealing.left().last)
    dealing.gpuFinished((offer == 0 ? top : starts[offer - 1]) - starts[offer], secondsNow());
}

uint32_t CpuTeam::offersGranted() {
  std::scoped_lock lock(mutex);
  return std::ranges::count_if(starts,
                               [&](uint64_t start) { return start >= dealing.left().last; });
}

void CpuTeam::count(Counters &counters) {
  std::scoped_lock lock(mutex);
  counters.blocksOnCpu += dealing.left().first - rejected;
  counters.blocksFiltered += rejected;
}

BlockSet CpuTeam::finish(Yields test) {
  std::unique_lock lock(mutex);
  dealing.dismissGpu();
  yields = std::move(test);
  isStopping = false;
  lock.unlock();
  joinWorkers();

  // Work that one thread is enough for wakes no other. The workers may also have stopped early.
  unsigned threads = dealing.usefulThreads();
  while (threads == 1)
    threads = fill(0).threads;
  if (threads > 0 && !isStopping) {
    startWorkers();
    joinWorkers();
  }

  for (const std::optional<Reductions::Copy> &copy : copies)
    if (copy) {
      trace::Span span(trace::Activity::Merging, work.reductions.bytes());
      work.reductions.foldIn(*copy);
    }
  return blocksBetween(work.blocks, dealing.left().first, dealing.left().last, work.order);
}

} // namespace memcuda
