#include "runtime/tasks/Lanes.h"

#include "runtime/split/CpuTeam.h"
#include "runtime/support/Failure.h"
#include "runtime/tasks/Failures.h"

#include <set>
#include <utility>

namespace memcuda::tasks {
namespace {

/// About what it takes to see that a kernel has ended, and to start the next.
constexpr double roundTrip = 20e-6;

} // namespace

Lanes::Kind Lanes::kindOf(const Task &task) {
  bool isKnown = task.times.gpuIsMeasured || !task.call.kernel->table->hasHiddenWork;
  if (isKnown && task.times.gpuSeconds < roundTrip)
    return Kind::Brief;
  return task.times.gpuShare > 0.5 ? Kind::Wide : Kind::Narrow;
}

Lanes::Kind Lanes::kindOf(size_t lane) {
  if (lane >= firstNarrowLane)
    return Kind::Narrow;
  return lane == wideLane ? Kind::Wide : Kind::Brief;
}

/// Enough is queued to keep it busy. More could no longer yield to a task that is more pressing.
bool Lanes::hasRoom(size_t lane) const {
  constexpr size_t mostFlights = 128;
  const std::deque<Flight> &flights = lanes[lane].flights;
  if (flights.empty())
    return true;
  double behindFirst = lanes[lane].seconds - flights.front().task->seconds();
  return flights.size() < mostFlights && behindFirst < 50 * roundTrip;
}

bool Lanes::mayFollow(const Task &task, const std::vector<Task *> &running) const {
  size_t lane = running.back()->lane;
  Kind kind = kindOf(task);
  if (std::ranges::count(running, lane, &Task::lane) != std::ssize(running))
    return false;
  if (std::ranges::count(running, lanes[lane].flights.back().task) > 0)
    return kind == kindOf(lane) || kind == Kind::Brief;
  return kind == kindOf(lane) && kind != Kind::Narrow;
}

std::optional<size_t> Lanes::freeLaneFor(const Task &task) const {
  if (Kind kind = kindOf(task); kind != Kind::Narrow) {
    size_t lane = kind == Kind::Wide ? wideLane : briefLane;
    return hasRoom(lane) ? std::optional(lane) : std::nullopt;
  }
  std::optional<size_t> free;
  double share = 0;
  for (size_t lane = firstNarrowLane; lane < lanes.size(); ++lane) {
    if (!lanes[lane].flights.empty())
      share += lanes[lane].flights.front().task->times.gpuShare;
    else if (!free)
      free = lane;
  }
  // Shares are estimates, and a GPU that is not quite full loses more than one that is overfull.
  constexpr double mostShare = 1.5;
  return share < mostShare ? free : std::nullopt;
}

size_t Lanes::leastBusyLaneFor(const Task &task) const {
  if (Kind kind = kindOf(task); kind != Kind::Narrow)
    return kind == Kind::Wide ? wideLane : briefLane;
  return std::ranges::min_element(lanes.begin() + firstNarrowLane, lanes.end(), {},
                                  &Lane::seconds) -
         lanes.begin();
}

std::optional<size_t> Lanes::choose(const Task &task, const std::vector<Task *> &running) const {
  bool follows = !running.empty() && mayFollow(task, running);
  // Its statement is waiting for it to be in a stream.
  if (task.what->isVisible)
    return follows ? running.back()->lane : leastBusyLaneFor(task);
  if (running.empty())
    return freeLaneFor(task);
  size_t lane = running.back()->lane;
  return follows && hasRoom(lane) ? std::optional(lane) : std::nullopt;
}

Marker &Lanes::markEnd(Lane &lane) {
  std::unique_ptr<Marker> &end = lane.flights.back().end;
  if (!end && spareMarkers.empty()) {
    end = lane.queue->mark();
  } else if (!end) {
    lane.queue->markAgain(*spareMarkers.back());
    end = std::move(spareMarkers.back());
    spareMarkers.pop_back();
  }
  lane.unmarkedSeconds = 0;
  return *end;
}

Queue &Lanes::enter(size_t index, const std::vector<Task *> &running) {
  Lane &lane = lanes[index];
  // A wide kernel has blocks waiting nearly until it ends, and would keep the others out.
  if (!lane.queue)
    lane.queue = station.takeLane(/*isUrgent=*/index != wideLane);
  if (!lane.flights.empty() && lane.unmarkedSeconds > 4 * roundTrip)
    markEnd(lane);
  for (const Task *earlier : running) {
    if (earlier->lane == index)
      continue;
    Lane &other = lanes[earlier->lane];
    auto marked = std::find_if(std::ranges::find(other.flights, earlier, &Flight::task),
                               other.flights.end(), [](const Flight &each) { return !!each.end; });
    lane.queue->waitFor(marked == other.flights.end() ? markEnd(other) : *marked->end);
  }
  return *lane.queue;
}

void Lanes::run(Queue &queue, const Task &task, std::span<const KernelCall> calls) {
  // The timeline shows each kernel.
  if (task.isReplayed && !trace::listens(trace::ToTimeline)) {
    constexpr size_t mostReplays = 128;
    if (replays.size() > mostReplays)
      replays.clear();
    return queue.runAgain(calls, replays[task.what]);
  }
  for (size_t index = 0; index < calls.size(); ++index) {
    const KernelCall &call = calls[index];
    trace::OnBehalf working(task.parts.empty() ? task.origin : task.parts[index].origin);
    trace::GpuSpan span(queue, trace::Activity::Kernel, call.blocks().count(), call.kernel);
    queue.run(call, {call.blocks()});
  }
}

void Lanes::launch(size_t index, Task &task, std::span<const KernelCall> calls) {
  constexpr TaskId tasksPerSample = 31;
  Lane &lane = lanes[index];
  Flight flight = {&task};
  bool isSampled = task.isTimed || !task.times.gpuIsMeasured || task.id % tasksPerSample == 0;
  if (isSampled && task.parts.empty())
    flight.stopwatch = lane.queue->startStopwatch(task.call.kernel);
  std::exception_ptr failure = failureOf([&] { run(*lane.queue, task, calls); });
  if (flight.stopwatch)
    flight.stopwatch->stop();
  // Its first kernels may be running, on data that nothing would wait for.
  if (failure && calls.size() > 1)
    failureOf([&] { finish(index); });
  if (failure)
    std::rethrow_exception(failure);
  task.lane = index;
  lane.seconds += task.seconds();
  lane.unmarkedSeconds += task.seconds();
  lane.flights.push_back(std::move(flight));
}

size_t Lanes::countFinished(Lane &lane, std::exception_ptr &failure) {
  bool isIdle = true;
  failure = failureOf([&] { isIdle = lane.queue->isIdle(); });
  if (isIdle)
    return lane.flights.size();
  size_t finished = 0;
  for (size_t index = 0; index < lane.flights.size(); ++index) {
    Marker *end = lane.flights[index].end.get();
    if (end && !end->isReached())
      break;
    finished = end ? index + 1 : finished;
  }
  return finished;
}

/// CUDA does not say which kernel has failed.
std::exception_ptr Lanes::withOtherSuspects(const std::exception_ptr &failure,
                                            const Task &first) const {
  std::set<std::string> places;
  for (const Lane &lane : lanes)
    for (const Flight &flight : lane.flights) {
      places.insert(flight.task->site->place());
      for (const Part &part : flight.task->parts)
        places.insert(part.site->place());
    }
  places.erase(first.site->place());
  std::string text;
  for (const std::string &place : places)
    text += (text.empty() ? " (here, or in a task that was on the GPU with it: " : ", ") + place;
  return std::make_exception_ptr(
      std::runtime_error(textOf(failure) + text + (text.empty() ? "" : ")")));
}

void Lanes::land(Lane &lane, Flight &flight) {
  Task &task = *flight.task;
  task.start = std::max(task.start, lane.lastEnd);
  lane.lastEnd = secondsNow();
  // CUDA prints when the host waits, and not when it polls.
  if (task.call.kernel->table->effects.prints)
    failureOf([&] { lane.queue->finish(); });
  if (flight.end)
    spareMarkers.push_back(std::move(flight.end));
  if (!flight.stopwatch || !flight.stopwatch->isOver())
    return;
  if (std::optional<Period> period = flight.stopwatch->read())
    cost::recordOnGpu(task.work(), *station.gpu,
                      static_cast<double>(period->end - period->begin) / 1e9);
}

bool Lanes::poll(const Ending &ending) {
  bool any = false;
  std::vector<Flight> finished;
  for (Lane &lane : lanes) {
    std::exception_ptr failure;
    size_t count = lane.flights.empty() ? 0 : countFinished(lane, failure);
    if (count == 0)
      continue;
    residency::Locked residence;
    if (!failure)
      failure = std::exchange(lane.failure, nullptr);
    if (failure)
      failure = withOtherSuspects(failure, *lane.flights.front().task);
    for (finished.clear(); count > 0; --count) {
      lane.seconds -= lane.flights.front().task->seconds();
      finished.push_back(std::move(lane.flights.front()));
      lane.flights.pop_front();
    }
    if (lane.flights.empty())
      lane.seconds = lane.unmarkedSeconds = 0;
    residence.unlock();
    for (Flight &flight : finished) {
      if (!failure)
        land(lane, flight);
      ending(*flight.task, failure);
    }
    any = true;
  }
  return any;
}

bool Lanes::isEmpty() const {
  return std::ranges::all_of(lanes, [](const Lane &lane) { return lane.flights.empty(); });
}

void Lanes::await(const Accesses &accesses) {
  auto conflicts = [&](const Flight &flight) {
    return flight.task->what->order.conflictWith(accesses);
  };
  for (size_t lane = 0; lane < lanes.size(); ++lane)
    if (std::ranges::any_of(lanes[lane].flights, conflicts))
      finish(lane);
}

void Lanes::finish(size_t index) {
  Lane &lane = lanes[index];
  std::exception_ptr failure =
      lane.failure ? lane.failure : failureOf([&] { lane.queue->finish(); });
  if (!lane.flights.empty())
    lane.failure = failure;
  if (failure)
    std::rethrow_exception(failure);
}

} // namespace memcuda::tasks
