#include "runtime/tasks/Region.h"

#include "runtime/check/Check.h"
#include "runtime/devices/CudaGpu.h"
#include "runtime/filter/Filter.h"
#include "runtime/launch/CudaStart.h"
#include "runtime/launch/Launch.h"
#include "runtime/launch/Machine.h"
#include "runtime/support/Failure.h"

namespace memcuda::tasks {
namespace {

using residency::thisThread;

Circumstances circumstancesOfNewRegion() {
  abi::StayState *stay = thisThread.stay;
  return {.usesOfKept = ++thisThread.regionsOnKeptData, .usesOfOther = stay ? ++stay->regions : 1};
}

ByteRange framesBelow(Address frame) {
  ByteRange stack = residency::stackOfThisThread();
  return stack.contains(frame) ? ByteRange{stack.begin, frame} : ByteRange{};
}

} // namespace

Region::Region(const abi::Site &site, Address frame)
    : identity{site}, calleeFrames(framesBelow(frame)), outerStay(thisThread.stay),
      dispatcher(site, circumstancesOfNewRegion(), /*resultsStay=*/outerStay != nullptr) {}

/// A task comes after what was in its stream, and nothing can be added to that unseen but a
/// library's work on device memory.
void Region::enterStream(ProgramStream stream) {
  if (std::ranges::count(streams, stream) > 0)
    return;
  station = Machine::get().currentGpu();
  if (station) {
    RelaxedCapture relaxed(gpuMode() == GpuMode::Cuda);
    station->gpu->waitForStream(stream);
  }
  streams.push_back(stream);
}

/// Such data would be gone before the region ends. A function that is inlined is not noticed.
bool Region::touchesCallees(const abi::Clauses &clauses, const Description &what) const {
  if (what.touched.intersects(calleeFrames))
    return true;
  return std::ranges::any_of(clauses.allocations, [&](const abi::Clauses::Allocation &each) {
    if (each.source != abi::Clauses::Source::Owner ||
        !calleeFrames.contains(addressOf(each.owner.object)))
      return false;
    abi::Extent extent = each.owner.measure(each.owner.object);
    Address begin = addressOf(extent.begin);
    return what.touched.intersects(ByteRange{begin, begin + static_cast<Address>(extent.bytes)});
  });
}

/// A loop that launches and waits until a result changes would otherwise never end.
void Region::throwFailures() {
  Driver::Turn turn(driver);
  if (std::exception_ptr error = failureOf([&] { dispatcher.failures.report(); }))
    throw ProgramException{error};
}

void Region::collect(const abi::Clauses &clauses, KernelCall call, SiteRecord &site) {
  const Kernel &kernel = *call.kernel;
  if (std::exchange(hasWaitedForFailure, false))
    throwFailures();
  auto task = std::make_unique<Task>();
  try {
    std::optional<WithoutGpu> withoutGpu;
    if (kernel.onCpu && kernel.table->usedVariables.empty() && cudastart::isPending())
      withoutGpu.emplace();
    else
      enterStream(clauses.stream);
    task->what = describe(clauses, call, site);
  } catch (const std::runtime_error &) {
    task->refusal = std::current_exception();
    task->what = describeRefused(clauses, call);
  }

  const Description &what = *task->what;
  if (!task->refusal && (what.runsAtOnce || settings().check || touchesCallees(clauses, what)))
    return runAtOnce(clauses, call, site, what);

  trace::noteRoute(trace::Route::Task);
  if (thisThread.stay)
    dispatcher.holdings.takeOver(*thisThread.stay, what);
  hasPinnedData = hasPinnedData || what.hasPinnedData;
  bool isVisible = what.isVisible && station;
  task->site = &site;
  task->call = std::move(call);
  task->call.filter = nullptr;
  task->stream = clauses.stream;
  task->station = station;
  task->origin = trace::currentOrigin();
  if (!isVisible)
    return driver.submit(std::move(task));

  // A library may use its memory next, and only a stream can order the two. A per-thread stream
  // means another one on the escort.
  Driver::Turn turn(driver);
  TaskId id = turn.submit(std::move(task));
  turn.runUntil([&] {
    const Task *waiting = dispatcher.graph.find(id);
    return !waiting || waiting->state == Task::State::Running;
  });
}

void Region::runAtOnce(const abi::Clauses &clauses, const KernelCall &call, SiteRecord &site,
                       const Description &what) {
  {
    Driver::Turn turn(driver);
    turn.awaitConflicts(what.order);
    if (dispatcher.failures.cancels(what.order))
      return;
  }
  residency::UsingStay stay(nullptr);
  abi::Clauses waiting = clauses;
  waiting.async = false;
  try {
    launchAndWait(waiting, call, site, {});
  } catch (const std::runtime_error &) {
    Driver::Turn turn(driver);
    dispatcher.failAtOnce(site, call, what.order, std::current_exception());
  }
}

void Region::awaitConflicts(const Accesses &accesses) {
  Driver::Turn(driver).awaitConflicts(accesses);
}

void Region::giveBack(const ByteSet &bytes) {
  if (settings().check)
    check::endTasks(identity, bytes);
  if (std::exception_ptr error = failureOf([&] { dispatcher.holdings.release(bytes); }))
    dispatcher.failures.add(recordOfDirective(identity.site).describe(textOf(error)), {{}, bytes});
}

void Region::release(const ByteSet &bytes) {
  Driver::Turn turn(driver);
  turn.awaitConflicts({{}, bytes});
  giveBack(bytes);
}

void Region::giveAllBack() {
  if (outerStay && outerStay == thisThread.stay && !dispatcher.failures.hasAny())
    dispatcher.holdings.handOver(*outerStay);
  giveBack(allMemory);
}

void Region::releaseAll() {
  Driver::Turn turn(driver);
  turn.awaitAll();
  giveAllBack();
}

void Region::reportFailuresIn(const ByteSet &bytes) {
  Driver::Turn turn(driver);
  if (!dispatcher.failures.spoils(bytes))
    return;
  // Those that depend on the failure must be cancelled before it is forgotten.
  turn.awaitAll();
  dispatcher.failures.report();
}

void Region::yieldToProgram() {
  Driver::Turn turn(driver);
  turn.awaitAll();
  dispatcher.leaveGpu();
  station = nullptr;
  streams.clear();
  hasWaitedForFailure = dispatcher.failures.hasAny();
  // The program's own work may reach pinned data, and the check would take a copy for a host write.
  if (std::exchange(hasPinnedData, false) || settings().check)
    giveBack(allMemory);
}

void Region::finish(bool isOutermost) {
  Driver::Turn turn(driver);
  turn.awaitAll(Driver::Outlook::NoneAtAll);
  giveAllBack();
  if (isOutermost)
    dispatcher.recording.keep();
  dispatcher.failures.report();
}

} // namespace memcuda::tasks
