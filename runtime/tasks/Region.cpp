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

Region::Region(const abi::Site &site, Address frame, Flow flow)
    : identity{site}, calleeFrames(framesBelow(frame)), outerStay(thisThread.stay),
      dispatcher(site, flow, circumstancesOfNewRegion(), /*resultsStay=*/outerStay != nullptr) {}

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

std::unique_ptr<Task> Region::prepare(const abi::Clauses &clauses, KernelCall call,
                                      SiteRecord &site) {
  const Kernel &kernel = *call.kernel;
  auto task = std::make_unique<Task>();
  try {
    std::optional<WithoutGpu> withoutGpu;
    if (flow() == Flow::Graph && kernel.onCpu && kernel.table->usedVariables.empty() &&
        cudastart::isPending())
      withoutGpu.emplace();
    else
      enterStream(clauses.stream);
    if (flow() == Flow::Pipeline && era == noEra)
      era = newEra();
    task->what = describe(clauses, call, site, era);
  } catch (const std::runtime_error &) {
    task->refusal = std::current_exception();
    task->what = describeRefused(clauses, call);
  }
  hasPinnedData = hasPinnedData || task->what->hasPinnedData;
  task->site = &site;
  task->call = std::move(call);
  task->stream = clauses.stream;
  task->station = station;
  task->origin = trace::currentOrigin();
  if (flow() == Flow::Pipeline && !task->what->runsAtOnce)
    trace::noteRoute(trace::Route::Task);
  return task;
}

TaskId Region::submit(std::unique_ptr<Task> task) { return driver.submit(std::move(task)); }

void Region::collect(const abi::Clauses &clauses, KernelCall call, SiteRecord &site) {
  if (std::exchange(hasWaitedForFailure, false))
    throwFailures();
  std::unique_ptr<Task> task = prepare(clauses, std::move(call), site);
  const Description &what = *task->what;
  if (!task->refusal && (what.runsAtOnce || settings().check || touchesCallees(clauses, what)))
    return runAtOnce(clauses, *task);

  trace::noteRoute(trace::Route::Task);
  if (thisThread.stay)
    dispatcher.holdings.takeOver(*thisThread.stay, what);
  task->call.filter = nullptr;
  if (!what.isVisible || !station) {
    driver.submit(std::move(task));
    return;
  }

  // A library may use its memory next, and only a stream can order the two. A per-thread stream
  // means another one on the escort.
  Driver::Turn turn(driver);
  TaskId id = turn.submit(std::move(task));
  turn.runUntil([&] {
    const Task *waiting = dispatcher.graph.find(id);
    return !waiting || waiting->state == Task::State::Running;
  });
}

void Region::runAlone(const abi::Clauses &clauses, const Task &task) {
  residency::UsingStay stay(nullptr);
  abi::Clauses waiting = clauses;
  waiting.async = false;
  launchAndWait(waiting, task.call, *task.site, {});
}

void Region::runAtOnce(const abi::Clauses &clauses, const Task &task) {
  const Accesses &order = task.what->order;
  {
    Driver::Turn turn(driver);
    turn.awaitConflicts(order);
    if (dispatcher.failures.cancels(order))
      return;
  }
  try {
    runAlone(clauses, task);
  } catch (const std::runtime_error &) {
    Driver::Turn turn(driver);
    dispatcher.failAtOnce(*task.site, task.call, order, std::current_exception());
  }
}

void Region::throwHalt() {
  Driver::Turn turn(driver);
  turn.awaitAll();
  std::exception_ptr thrown = dispatcher.halt.lower();
  std::exception_ptr failure = failureOf([&] { dispatcher.failures.report(); });
  throw ProgramException{thrown ? thrown : failure};
}

void Region::workUntil(const std::function<bool()> &isWanted) {
  Driver::Turn turn(driver);
  turn.runUntil([&] { return dispatcher.isIdle() || dispatcher.failures.hasAny() || isWanted(); });
  dispatcher.failures.report();
}

void Region::setTransient(ByteSet bytes) {
  Driver::Turn turn(driver);
  dispatcher.transient = std::move(bytes);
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
  ++interruptions;
  Driver::Turn turn(driver);
  turn.awaitAll();
  giveAllBack();
}

void Region::reportFailuresIn(const ByteSet &bytes) {
  Driver::Turn turn(driver);
  if (flow() == Flow::Pipeline || !dispatcher.failures.spoils(bytes))
    return;
  // Those that depend on the failure must be cancelled before it is forgotten.
  turn.awaitAll();
  dispatcher.failures.report();
}

void Region::yieldToProgram() {
  ++interruptions;
  Driver::Turn turn(driver);
  turn.awaitAll();
  dispatcher.leaveGpu();
  station = nullptr;
  streams.clear();
  era = noEra;
  hasWaitedForFailure = dispatcher.failures.hasAny();
  // The program's own work may reach pinned data, and the check would take a copy for a host write.
  if (std::exchange(hasPinnedData, false) || settings().check)
    giveBack(allMemory);
}

void Region::finish(bool isOutermost) {
  Driver::Turn turn(driver);
  turn.awaitAll(Driver::Outlook::NoneAtAll);
  dispatcher.holdings.discard(dispatcher.transient);
  giveAllBack();
  if (isOutermost)
    dispatcher.recording.keep();
  if (std::exception_ptr thrown = dispatcher.halt.lower())
    throw ProgramException{thrown};
  dispatcher.failures.report();
}

} // namespace memcuda::tasks
