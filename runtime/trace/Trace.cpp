#include "runtime/trace/Trace.h"

#include "runtime/devices/Gpu.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Settings.h"
#include "runtime/support/Sites.h"
#include "runtime/trace/Nvtx.h"
#include "runtime/trace/Timeline.h"

#include <pthread.h>
#include <utility>

namespace memcuda::trace {
namespace {

using Step = GpuSpan::Step;

/// Steps that a GPU may still be working on.
class Unread {
public:
  /// Each holds two of CUDA's events.
  static constexpr size_t capacity = 16384;

  bool isFull() const { return count >= capacity; }

  void add(Step step) {
    std::scoped_lock lock(mutex);
    steps.push_back(std::move(step));
    ++count;
  }

  /// Reads the finished ones if that many have come since the last look, unless a thread is at it.
  void readAfter(size_t arrivals) {
    if (count < unfinished + std::max(arrivals, unfinished / 4))
      return;
    if (std::unique_lock turn(reading, std::try_to_lock); turn)
      read([](const Step &) { return false; });
  }

  /// Reads the finished ones, and drops the others of that GPU, or of all.
  void abandon(std::optional<int> gpu) {
    std::scoped_lock turn(reading);
    read([&](const Step &step) { return !gpu || step.gpu == gpu; });
  }

private:
  void read(const std::function<bool(const Step &)> &isAbandoned);

  std::mutex reading;
  /// Guards `steps`, and is never held in a call of CUDA.
  std::mutex mutex;
  std::vector<Step> steps;
  std::atomic<size_t> count = 0;
  std::atomic<size_t> unfinished = 0;
};

struct Recorder {
  Nvtx nvtx;
  Timeline *timeline = nullptr;
  Unread *unread = new Unread;
  std::atomic<bool> hasTimedGpu = false;
  std::atomic<bool> isExiting = false;
  /// What a forked child cannot free stays in reach, so that leak checkers pass over it.
  std::vector<const void *> parentsState;
};

Recorder &recorder();

/// Its locks may be held by threads that the child does not have, so it starts afresh or stops.
void beginForkedChild() {
  Recorder &inherited = recorder();
  bool mayLaunch = launchingProcess() == 0 && !inherited.hasTimedGpu;
  if (!mayLaunch)
    listeners = 0;
  inherited.parentsState.insert(inherited.parentsState.end(),
                                {inherited.unread, inherited.timeline});
  inherited.unread = new Unread;
  inherited.timeline = listens(ToTimeline) ? new Timeline : nullptr;
}

/// It is never destroyed, so that static destructors may launch.
Recorder &recorder() {
  static Recorder &instance = *[] {
    auto *made = new Recorder;
    if (!settings().traceFile.empty())
      made->timeline = new Timeline;
    listeners = (made->timeline ? ToTimeline : 0) | (made->nvtx.hasTool() ? ToNvtx : 0) |
                (settings().statsFile.empty() ? 0 : ToStatistics);
    if (isOn())
      pthread_atfork(nullptr, nullptr, beginForkedChild);
    return made;
  }();
  return instance;
}

void introduceThread(ThreadKind guess) {
  ThreadState &thread = threadState;
  thread.isIntroduced = true;
  // The program names its own threads.
  if (thread.kind == ThreadKind::Unknown)
    nameThread(gettid() == getpid() ? ThreadKind::Main : guess, gettid());
  else if (listens(ToNvtx))
    Nvtx::nameThisThread(threadName(thread.kind, thread.number));
}

/// Returns whether anything listens after all.
bool getReady(ThreadKind guess = ThreadKind::Program) {
  if (!threadState.isIntroduced) {
    recorder();
    introduceThread(guess);
  }
  return isOn();
}

void addToTimeline(Activity activity, Period period, uint64_t amount, const Origin &origin,
                   Routes routes = 0) {
  if (!listens(ToTimeline))
    return;
  Lane lane = {.thread = threadState.kind, .number = threadState.number};
  timeline()->add({lane, period, activity, routes, amount, origin.site, origin.turn.number});
}

Lane laneOf(const Step &step) {
  auto gpu = static_cast<int16_t>(step.gpu);
  if (step.activity == Activity::Upload)
    return {0, gpu, Lane::Kind::Upload};
  if (step.activity == Activity::Download)
    return {0, gpu, Lane::Kind::Download};
  bool isOwn = step.stopwatch->owner == Stopwatch::Owner::Runtime;
  return {.gpu = gpu,
          .kind = isOwn ? Lane::Kind::OwnStream : Lane::Kind::ProgramStream,
          .number = step.stopwatch->stream};
}

void noteUntimed() {
  if (listens(ToTimeline))
    timeline()->addUntimed();
}

void record(const Step &step) {
  std::optional<Period> period = step.stopwatch->read();
  if (!period)
    return noteUntimed();
  SiteRecord *site = step.origin.site;
  if (site && listens(ToStatistics))
    site->measures.addGpuTime(step.activity, step.amount, *period);
  if (listens(ToTimeline))
    timeline()->add(
        {laneOf(step), *period, step.activity, 0, step.amount, site, step.origin.turn.number});
}

void Unread::read(const std::function<bool(const Step &)> &isAbandoned) {
  std::unique_lock lock(mutex);
  std::vector<Step> taken = std::exchange(steps, {});
  lock.unlock();
  size_t left = 0;
  for (Step &step : taken) {
    if (step.stopwatch->isOver()) {
      record(step);
    } else if (isAbandoned(step)) {
      noteUntimed();
    } else {
      ++left;
      add(std::move(step));
    }
    --count;
  }
  unfinished = left;
}

/// The reports are written after CUDA has shut down. It has started by now, so this comes sooner.
void readGpusAtExit() {
  if (recorder().hasTimedGpu.exchange(true))
    return;
  std::atexit([] {
    recorder().isExiting = true;
    recorder().unread->abandon(std::nullopt);
  });
}

} // namespace

Timeline *timeline() { return recorder().timeline; }

void forgetGpu(int gpu) {
  if (isOn())
    recorder().unread->abandon(gpu);
}

void OnBehalf::begin(const Origin &origin) {
  // A thread that has begun no statement of its own, and is not the runtime's, is CUDA's.
  if (getReady(ThreadKind::Callback))
    outer = std::exchange(threadState.origin, origin);
}

void Span::open(Activity activity, uint64_t amount) {
  if (!getReady())
    return;
  // The statistics have no column for it, and it is on the path of every resident launch.
  if (activity == Activity::Submitting && !listens(ToTimeline) && !listens(ToNvtx))
    return;
  if (listens(ToNvtx))
    recorder().nvtx.push(textOf(activity).name, amount);
  state = {activity, amount, threadState.origin, nanosecondsNow(), threadState.inSpans};
}

void Span::close() noexcept {
  ThreadState &thread = threadState;
  Period period = {state->begin, nanosecondsNow()};
  int64_t length = period.end - period.begin;
  int64_t inInnerSpans = thread.inSpans - state->inSpans;
  thread.inSpans = state->inSpans + length;
  if (state->activity == Activity::Comparing)
    thread.uncounted += length;
  if (state->origin.site && listens(ToStatistics))
    state->origin.site->measures.addHostWork(state->activity, length - inInnerSpans, state->amount);
  addToTimeline(state->activity, period, state->amount, state->origin);
  if (listens(ToNvtx))
    recorder().nvtx.pop();
  state.reset();
}

void Statement::open(const abi::Site &directive) {
  if (getReady())
    open(recordOfDirective(directive), 0);
}

void Statement::open(SiteRecord &site, uint64_t blocks) {
  if (!getReady())
    return;
  if (listens(ToNvtx))
    recorder().nvtx.push(site.title().c_str(), blocks);
  ThreadState &thread = threadState;
  Origin origin = {&site, site.measures.beginStatement()};
  origin.turn.isTimed = origin.turn.isTimed || (listens(ToTimeline) && !timeline()->isFull());
  state = {std::exchange(thread.origin, origin), std::exchange(thread.routes, 0), blocks,
           nanosecondsNow(), thread.uncounted};
}

void Statement::close() noexcept {
  ThreadState &thread = threadState;
  Period period = {state->begin, nanosecondsNow()};
  Origin origin = std::exchange(thread.origin, state->outer);
  Routes routes = std::exchange(thread.routes, state->outerRoutes);
  if (listens(ToStatistics))
    origin.site->measures.endStatement(
        origin.turn, period.end - period.begin - (thread.uncounted - state->uncounted), routes);
  addToTimeline(origin.site->isLaunch ? Activity::Launch : Activity::Directive, period,
                state->blocks, origin, routes);
  if (listens(ToNvtx))
    recorder().nvtx.pop();
  failureOf([] { recorder().unread->readAfter(8); });
}

void GpuSpan::open(Queue &queue, Activity activity, uint64_t amount, const Kernel *kernel) {
  std::optional<int> gpu = queue.gpuNumber();
  if (!gpu || !getReady())
    return;
  const Origin &origin = threadState.origin;
  bool isSampled = origin.site && listens(ToStatistics) &&
                   origin.site->measures.addGpuStep(origin.turn, activity, amount);
  if (!isSampled && (!listens(ToTimeline) || timeline()->isFull()))
    return;

  // Reading in the middle of a launch would hold up its pipeline, so only a long one does.
  Recorder &all = recorder();
  all.unread->readAfter(Unread::capacity / 4);
  std::unique_ptr<Stopwatch> stopwatch;
  if (!all.isExiting && !all.unread->isFull())
    stopwatch = queue.startStopwatch(kernel);
  if (!stopwatch)
    return noteUntimed();
  readGpusAtExit();
  step = {std::move(stopwatch), activity, amount, origin, *gpu};
}

void GpuSpan::close() noexcept {
  step->stopwatch->stop();
  failureOf([&] { recorder().unread->add(std::move(*step)); });
  step.reset();
}

} // namespace memcuda::trace
