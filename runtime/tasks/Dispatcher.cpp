#include "runtime/tasks/Dispatcher.h"

#include "runtime/launch/Checks.h"
#include "runtime/launch/CudaStart.h"
#include "runtime/launch/Launch.h"
#include "runtime/launch/Machine.h"
#include "runtime/support/Failure.h"
#include "runtime/tasks/Delegation.h"

#include <ranges>
#include <utility>

namespace memcuda::tasks {
namespace {

using Route = Task::Route;
using State = Task::State;

/// How many tasks are placed together, and how far a device looks past those that must wait.
constexpr size_t batchSize = 256;
constexpr size_t lookAhead = 32;

std::span<Task *const> frontOf(const std::vector<Task *> &queue) {
  return std::span(queue).first(std::min(queue.size(), lookAhead));
}

} // namespace

Dispatcher::Line Dispatcher::Line::of(const Task &task) {
  if (task.message)
    return {OfMessages};
  if (task.rank != 0)
    return {OfRank, task.rank};
  return {task.device == Gpu ? OfGpu : OfCpu, task.otherGpu ? task.otherGpu->ordinal : -1};
}

void Dispatcher::useGpu(const std::shared_ptr<Station> &used) {
  if (!used || sides.home())
    return;
  sides.setHome(used);
  unplaceAll();
}

void Dispatcher::leaveGpu() {
  results.clear();
  sides.leaveGpus();
}

void Dispatcher::abandonGpu() {
  sides.abandonGpus();
  results.clear();
  for (TaskId id = graph.oldest(); id < graph.next(); ++id)
    if (Task *task = graph.find(id); task && task->state == State::Running && task->device == Gpu)
      graph.end(*task);
  unplaceAll();
}

void Dispatcher::add(std::unique_ptr<Task> task) {
  Task &added = *task;
  graph.add(std::move(task));
  if (!added.message)
    return unplaced.push_back(&added);
  added.route = Route::Stage;
  added.state = State::Placed;
  added.costs[Cpu] = {0};
  placed[Line::of(added)].push_back(&added);
}

void Dispatcher::unplaceAll() {
  for (auto &[line, queue] : placed) {
    if (line.kind == Line::OfMessages)
      continue;
    for (Task *task : queue) {
      task->state = State::Unplaced;
      if (flow == Flow::Pipeline)
        continue;
      task->rank = 0;
      task->otherGpu = nullptr;
      task->isWelcome = false;
    }
    unplaced.insert(unplaced.begin(), queue.begin(), queue.end());
    queue.clear();
  }
  placedCount = 0;
  std::ranges::sort(unplaced, {}, &Task::id);
}

bool Dispatcher::placeMore(Outlook outlook) {
  if (std::exchange(shouldPlaceAgain, false))
    unplaceAll();
  if (unplaced.empty() || placedCount > batchSize / 2 ||
      (outlook == Outlook::MoreAreComing && unplaced.size() < batchSize))
    return false;

  auto nextBatch = [&] {
    return Queue(unplaced.begin(),
                 unplaced.begin() + std::min<ptrdiff_t>(std::ssize(unplaced), batchSize));
  };
  // Without a GPU here, a task that needs one takes the ordinary route, and meets the same error.
  failureOf([&] {
    if (sides.home())
      return;
    auto withGpu = std::ranges::find_if(unplaced | std::views::reverse,
                                        [](const Task *task) { return task->station != nullptr; });
    if (!cudaHasEnded() && withGpu != unplaced.rend())
      useGpu((*withGpu)->station);
    else if (flow == Flow::Graph && (!cudastart::isPending() || areWorthStartingCuda(nextBatch())))
      useGpu(Machine::get().currentGpu());
  });

  Queue batch = nextBatch();
  trace::OnBehalf working(batch.front()->origin);
  circumstances.gpu = sides.home();
  circumstances.areLast = outlook == Outlook::NoneAtAll && batch.size() == unplaced.size();
  if (flow == Flow::Pipeline) {
    booking.emplace(station(), placeAsAssigned(batch, station()));
  } else if (Queue own = delegate(batch, graph, sides); !own.empty()) {
    booking.emplace(station(), place(own, graph, circumstances));
    // Those that stay take their turns in the order of their planned starts.
    auto next = own.begin();
    for (Task *&task : batch)
      task = task->isAtHome() ? *next++ : task;
  }
  unplaced.erase(unplaced.begin(), unplaced.begin() + std::ssize(batch));
  for (Task *task : batch)
    placed[Line::of(*task)].push_back(task);
  placedCount += batch.size();
  return true;
}

/// A kernel's first measurement may show that the schedule rests on a bad guess.
void Dispatcher::reconsiderAfter(const Task &task) {
  constexpr unsigned mostTimes = 8;
  constexpr double noticeable = 100e-6;
  const cost::Times &guess = task.times;
  if (sides.isEmpty() || timesPlacedAgain == mostTimes ||
      (task.device == Cpu ? guess.cpuIsMeasured : guess.gpuIsMeasured))
    return;
  cost::Times known = cost::estimate(task.work(), station() ? station()->gpu.get() : nullptr);
  auto isSurprising = [](double before, double now) {
    return std::max(before, now) > 2 * std::min(before, now) + noticeable;
  };
  // It may also be what lets a kernel with hidden work onto the CPU.
  if (isSurprising(guess.gpuSeconds, known.gpuSeconds) ||
      isSurprising(guess.coreSeconds, known.coreSeconds)) {
    timesPlacedAgain += shouldPlaceAgain ? 0 : 1;
    shouldPlaceAgain = true;
  }
}

void Dispatcher::fail(const SiteRecord &launch, const KernelCall &call, const Accesses &accesses,
                      const std::exception_ptr &error) {
  std::string outputs = call.kernel ? lostOutputsText(*call.kernel->table) : "";
  failures.add(launch.describe(textOf(error) + outputs), accesses);
  suspicion = error;
  if (std::string losses = sides.home() ? "" : residency::describeLosses(); !losses.empty())
    failures.addLosses(losses, allMemory);
}

void Dispatcher::failAtOnce(const SiteRecord &launch, const KernelCall &call,
                            const Accesses &accesses, const std::exception_ptr &error) {
  fail(launch, call, accesses, error);
  recoverFromFault();
}

void Dispatcher::end(Task &task, const std::exception_ptr &error) {
  // The program's thread must see the halt before it sees the end.
  if (error && flow == Flow::Pipeline)
    halt.raise(task.id, nullptr);
  graph.end(task);
  if (error)
    return fail(*task.site, task.call, task.what->order, error);
  if (task.whenOver)
    task.whenOver(task);
  if ((task.device == Gpu || task.rank != 0) && !resultsStay && !task.what->written.empty())
    results.push_back({task.id, task.what, task.origin});
  if (flow == Flow::Pipeline || task.message)
    return;
  if (task.route == Route::Scheduled && task.isAtHome())
    reconsiderAfter(task);
  recording.add(task, station());
}

void Dispatcher::tryTransfer(const std::function<void()> &transfer) {
  if (std::exception_ptr error = failureOf(transfer))
    suspicion = error;
}

void Dispatcher::recoverFromFault() {
  std::exception_ptr cause = std::exchange(suspicion, nullptr);
  std::optional<ByteSet> lost = cause ? sides.settleFault(ending) : std::nullopt;
  if (!lost)
    return;
  std::string losses = residency::describeLosses();
  if (!losses.empty() && !failures.hasAny())
    failures.add(recordOfDirective(site).describe(textOf(cause)), {});
  failures.addLosses(losses, losses.empty() ? ByteSet() : *lost);
  if (failures.hasAny() && flow == Flow::Pipeline && !halt.isRaised())
    halt.raise(graph.oldest() - 1, nullptr);
}

bool Dispatcher::startOnGpu(Task &task) {
  std::vector<Task *> running;
  for (TaskId id : task.awaited | std::views::reverse) {
    Task *earlier = graph.find(id);
    if (earlier && (earlier->state != State::Running || Line::of(*earlier) != Line::of(task)))
      return false;
    if (earlier)
      running.push_back(earlier);
  }
  Start start = sides.startOnGpu(task, running);
  if (start == Start::DoesNotFit)
    task.route = Route::Passing;
  return start == Start::Done;
}

/// The ranks keep the order among what they have been sent.
bool Dispatcher::startOnRank(Task &task) {
  if (sides.home())
    fetchAhead(task);
  bool isInTurn = std::ranges::all_of(task.awaited, [&](TaskId id) {
    const Task *earlier = graph.find(id);
    return !earlier || (earlier->route == Route::Remote && earlier->state == State::Running);
  });
  Start start = isInTurn && !suspicion ? sides.startOnRank(task) : Start::NotYet;
  if (start == Start::DoesNotFit)
    task.route = Route::Passing;
  return start == Start::Done;
}

/// Its inputs come down once they have been made, whatever else it waits for.
void Dispatcher::fetchAhead(Task &task) {
  auto isMakingInput = [&](TaskId id) {
    const Task *earlier = graph.find(id);
    if (!earlier || earlier->route == Route::Stage)
      return false;
    bool isWithRanks =
        task.rank != 0 && earlier->route == Route::Remote && earlier->state == State::Running;
    return !isWithRanks && earlier->what->order.writes.intersects(task.what->effects.needed);
  };
  if (sides.isEmpty() || task.deliveries > 0 || !residency::holdsAnything() ||
      std::ranges::any_of(task.awaited, isMakingInput))
    return;
  ++task.deliveries;
  trace::OnBehalf working(task.origin);
  // What a stage is yet to write will be at home. Waiting for it would cost a sink that keeps a
  // variable a round trip for each iteration.
  ByteSet needed = task.what->effects.needed;
  for (TaskId id : task.awaited)
    if (const Task *earlier = graph.find(id); earlier && earlier->route == Route::Stage)
      needed -= earlier->what->order.writes;
  tryTransfer([&] { task.rank == 0 ? sides.fetch(needed) : sides.fetchFromGpus(needed); });
}

bool Dispatcher::startStage(Task &task) {
  fetchAhead(task);
  bool isInTurn = std::ranges::all_of(task.awaited, [&](TaskId id) {
    const Task *earlier = graph.find(id);
    return !earlier ||
           (task.thread && earlier->thread == task.thread && earlier->state == State::Running);
  });
  if (!isInTurn || (sides.home() && suspicion) || sides.hinders(*task.what))
    return false;
  stages.start(task);
  return true;
}

bool Dispatcher::startOnCpu(Task &task) {
  fetchAhead(task);
  if ((sides.home() && suspicion) || sides.hinders(*task.what))
    return false;
  return (CpuSide::runsInline(task) || cpu.hasRoom()) && cpu.start(task, ending);
}

bool Dispatcher::runAsOrdinaryLaunch(Task &task) {
  const Description &what = *task.what;
  // It could wait for bytes that a running task has locked, and that only this thread can free.
  if (isMoving(what.touched) || (!cpu.isIdle() && RangeLock::isTaken(allMemory)))
    return false;
  if (!task.parts.empty()) {
    residency::UsingStay stay(nullptr);
    for (const Part &part : task.parts) {
      abi::Clauses clauses = part.what->clauses;
      clauses.stream = perThreadStream();
      launchAndWait(clauses, part.call, *part.site, {});
    }
    end(task, nullptr);
    return true;
  }
  bool stays = task.route == Route::Staying;
  abi::Clauses clauses = what.clauses;
  clauses.stream = what.isVisible ? task.stream : perThreadStream();
  if (stays) {
    clauses.placement = abi::Placement::Gpu;
    holdings.dropOutdated(*residency::Locked(), task, what.effects.needed);
  }
  residency::UsingStay stay(stays ? &holdings.stay : nullptr);
  bool isLast = stays && !resultsStay && task.id + 1 == graph.next();
  launchAndWait(clauses, task.call, *task.site, {.endsStay = isLast});
  end(task, nullptr);
  return true;
}

bool Dispatcher::tryToStart(Task &task) {
  bool isReady = graph.isReady(task);
  bool mayQueueUp =
      (task.route == Route::Remote || (task.device == Gpu && task.route == Route::Scheduled)) &&
      !failures.hasAny();
  bool isStopped = halt.stops(task.id);
  if (flow == Flow::Pipeline && task.device == Cpu && !isStopped)
    fetchAhead(task);
  if (!isReady && (isStopped || !(mayQueueUp || task.route == Route::Stage)))
    return false;
  if (isStopped || (flow == Flow::Graph && failures.cancels(task.what->order))) {
    graph.end(task);
    return true;
  }
  if (task.route == Route::Refused) {
    failures.add(task.site->describe(textOf(task.refusal)), task.what->order);
    graph.end(task);
    return true;
  }

  trace::OnBehalf working(task.origin);
  task.start = secondsNow();
  bool hasStarted = true;
  std::exception_ptr error = failureOf([&] {
    if (task.route == Route::Stage)
      hasStarted = startStage(task);
    else if (task.route == Route::Remote)
      hasStarted = startOnRank(task);
    else if (task.route != Route::Scheduled)
      hasStarted = runAsOrdinaryLaunch(task);
    else
      hasStarted = task.device == Gpu ? startOnGpu(task) : startOnCpu(task);
  });
  if (error)
    end(task, error);
  else if (hasStarted && task.state != State::Over)
    task.state = State::Running;
  return hasStarted;
}

/// The order of a queue takes no account of tasks elsewhere, which may be waiting for this one.
void Dispatcher::promoteOldest(Queue &queue) const {
  auto oldest = std::ranges::min_element(queue, {}, &Task::id);
  if (oldest - queue.begin() >= ptrdiff_t{lookAhead} && graph.isReady(**oldest))
    std::rotate(queue.begin(), oldest, oldest + 1);
}

bool Dispatcher::startSome(Line line, Queue &queue) {
  // The other devices get their turns after so many.
  constexpr size_t mostStarts = 16;
  // Another rank is waiting for each message.
  size_t reach = line.kind == Line::OfMessages ? queue.size() : lookAhead;
  size_t started = 0;
  size_t seen = 0;
  for (; seen < queue.size() && seen < started + reach && started < mostStarts && !suspicion;
       ++seen) {
    if (tryToStart(*queue[seen])) {
      queue[seen] = nullptr;
      ++started;
    }
  }
  if (started > 0)
    std::erase(queue, nullptr);
  else if (queue.size() > reach && (sides.reachesBeyondHome() || settings().rank != 0))
    promoteOldest(queue);
  placedCount -= line.kind == Line::OfMessages ? 0 : started;
  return started > 0;
}

bool Dispatcher::returnResults(Outlook outlook) {
  // Until then a task may yet come that writes the same bytes again.
  constexpr TaskId age = 64;
  constexpr int64_t enoughBytes = 4 * MiB;
  // A result that waits is harmless, and so many are only kept if the link is behind.
  constexpr size_t mostWaiting = 1024;
  while (results.size() > mostWaiting)
    results.pop_front();
  auto isDue = [&] {
    return !results.empty() &&
           (outlook == Outlook::NoneAtAll || results.front().task + age < graph.next());
  };
  if (!isDue() || !sides.hasRoomForResults())
    return false;
  trace::OnBehalf working(results.front().origin);
  ByteSet bytes;
  for (; isDue() && bytes.bytes() < enoughBytes; results.pop_front())
    bytes |= graph.resultsOf(results.front().task, results.front().what->written - transient);
  // Small ones cost less when they all go together, at the end.
  if (bytes.bytes() >= 256 * KiB)
    tryTransfer([&] { sides.fetchResults(bytes); });
  return true;
}

bool Dispatcher::poll() {
  bool any = cpu.poll(ending);
  any = stages.poll(ending) || any;
  return sides.poll(ending, suspicion) || any;
}

bool Dispatcher::step(Outlook outlook) {
  residency::UsingStay stay(&holdings.stay);
  bool any = poll();
  recoverFromFault();
  any = placeMore(outlook) || any;
  for (auto &[line, queue] : placed) {
    any = startSome(line, queue) || any;
    if (line.kind == Line::OfGpu && !queue.empty())
      tryTransfer([&, &queue = queue] { any = sides.sendAhead(frontOf(queue)) || any; });
  }
  any = returnResults(outlook) || any;
  recoverFromFault();
  graph.dropOldest(spent);
  if (booking && isIdle())
    booking.reset();
  return any;
}

bool Dispatcher::help(bool mayLinger) {
  GpuSide *gpu = sides.home();
  bool isGpuBusy = gpu && (!sides.isIdle() || std::ranges::any_of(placed, [](const auto &entry) {
                     return entry.first.kind == Line::OfGpu && !entry.second.empty();
                   }));
  if (cpu.help(/*onlyBriefly=*/isGpuBusy || !mayLinger))
    return true;
  return mayLinger && flow == Flow::Graph && gpu && cpu.isIdle() && gpu->lanes.isEmpty() &&
         gpu->transfers.help();
}

} // namespace memcuda::tasks
