#include "runtime/tasks/Placement.h"

#include "runtime/launch/CudaStart.h"
#include "runtime/launch/Machine.h"
#include "runtime/scheduling/Algorithms.h"
#include "runtime/tasks/CpuSide.h"
#include "runtime/tasks/Sketch.h"

#include <cmath>
#include <numeric>

namespace memcuda::tasks {
namespace {

using Route = Task::Route;

/// The GPU's multiprocessors, in equal parts.
constexpr unsigned gpuUnits = 32;
// What a task takes besides its blocks, and a transfer besides its bytes.
constexpr double inlineOverhead = 1e-6;
constexpr double teamOverhead = 10e-6;
constexpr double launchOverhead = 5e-6;
constexpr double linkLatency = 20e-6;

/// A block cannot be stopped, and one that the GPU runs in a second may take a core a minute.
bool isRiskyOnCpu(const Task &task) {
  return task.call.kernel->table->hasHiddenWork && !task.times.cpuIsMeasured &&
         !task.times.gpuIsMeasured;
}

scheduling::Cost costOnCpu(const Task &task, unsigned threads) {
  const cost::Times &times = task.times;
  if (CpuSide::runsInline(task))
    return {times.coreSeconds + inlineOverhead, threads};
  auto blocks = static_cast<double>(task.blocks());
  double width = std::clamp(std::min(std::floor(times.coreSeconds / (2 * teamOverhead)), blocks),
                            1.0, static_cast<double>(threads));
  double seconds = times.coreSeconds / blocks * std::ceil(blocks / width);
  return {std::max(seconds, times.cpuLeastSeconds) + teamOverhead, static_cast<unsigned>(width)};
}

scheduling::Cost costOnGpu(const Task &task) {
  double seconds = task.times.gpuSeconds + launchOverhead;
  // One thread launches them all, so brief ones cannot overlap much. And there are only 16 lanes.
  double share = std::max(task.times.gpuShare, launchOverhead / seconds);
  return {seconds, static_cast<unsigned>(std::clamp<double>(share * gpuUnits, 2, gpuUnits))};
}

/// In the busier direction.
double linkSecondsOf(const scheduling::Schedule &schedule) {
  std::array<double, 2> seconds = {};
  for (const scheduling::Shipment &shipment : schedule.shipments)
    seconds[shipment.link] += shipment.finish - shipment.start;
  return std::ranges::max(seconds);
}

/// About how much of their data would be staged.
double stagedShareOf(std::span<Task *const> tasks) {
  double all = 1;
  double pinned = 0;
  for (const Task *task : tasks) {
    all += static_cast<double>(task->what->bytes);
    pinned += task->what->hasPinnedData ? static_cast<double>(task->what->bytes) : 0;
  }
  return 1 - pinned / all;
}

class Placer {
public:
  Placer(std::span<Task *> tasks, const Graph &graph, const Circumstances &given)
      : tasks(tasks), graph(graph), given(given),
        station(given.gpu ? &given.gpu->station() : nullptr),
        contention(sharing::contention(station)), threads(Machine::get().executor.threads()) {}

  sharing::Demand place() {
    for (Task *task : tasks)
      price(*task, station, contention);
    if (station)
      locateData();
    Sketch sketch(presentMachine());
    for (Task *task : tasks)
      sketch.add(*task, earliestStartOf(*task));
    scheduling::Schedule schedule = station ? scheduleOnBoth(std::move(sketch.problem))
                                            : scheduling::scheduleByList(sketch.problem);

    for (size_t index = 0; index < tasks.size(); ++index) {
      tasks[index]->device = static_cast<Device>(schedule.placements[index].processor);
      tasks[index]->plannedStart = schedule.placements[index].start;
    }
    if (station && given.areLast && isChain())
      pipelineLargeTasks();
    for (Task *task : tasks)
      task->state = Task::State::Placed;
    std::ranges::sort(tasks, {},
                      [](const Task *task) { return std::pair(task->plannedStart, task->id); });
    return demandOf(schedule);
  }

private:
  /// Null if it is over, or has yet to be placed.
  const Task *placedEarlier(TaskId id) const {
    const Task *task = graph.find(id);
    return task && task->state != Task::State::Unplaced ? task : nullptr;
  }

  /// Where the inputs are that these tasks do not make, and what must go home in the end.
  void locateData() const {
    using namespace residency;
    Locked residence;
    const Ledger &ledger = residence->ledger;
    MemoryId memory = station->ordinal + 1;
    for (Task *task : tasks) {
      for (Node::Input &input : task->inputs) {
        if (const Task *writer = graph.find(input.version.writer)) {
          input.heldBy = 1 << writer->device;
          continue;
        }
        Address middle = std::midpoint(input.version.longest.begin, input.version.longest.end);
        const Copies &copies = ledger.copies().at(middle);
        bool isOnGpu = copies.isIn(memory);
        input.heldBy = (isOnGpu ? 1 << Gpu : 0) | (!isOnGpu || !copies.isAway() ? 1 << Cpu : 0);
        input.discount = isOnGpu ? 1 : usesOf(ledger.claims().at(middle));
      }
      task->resultBytes = 0;
      ledger.claims().forEach(
          graph.resultsOf(task->id, task->what->written), [&](ByteRange range, const Claim &claim) {
            bool isScratch = claim.isKept() && claim.keepingRegions + claim.keepingMaps == 0;
            task->resultBytes += isScratch ? 0 : range.size() / usesOf(claim);
          });
    }
  }

  unsigned usesOf(const residency::Claim &claim) const {
    return claim.isKept() ? given.usesOfKept : given.usesOfOther;
  }

  double secondsLeftOf(const Task &task) const {
    if (task.state != Task::State::Running)
      return task.seconds();
    // One that is overdue is not about to end for that reason.
    return std::max(task.start + task.seconds() - now, task.seconds() / 4);
  }

  scheduling::Machine presentMachine() {
    scheduling::Machine machine = describeMachine(station, stagedShare);
    for (TaskId id = graph.oldest(); id < tasks.back()->id; ++id)
      if (const Task *task = placedEarlier(id);
          task && task->isAtHome() && task->device < machine.processors.size())
        backlog[task->device] += secondsLeftOf(*task) * task->costs[task->device].units /
                                 machine.processors[task->device].units;
    for (size_t device = 0; device < machine.processors.size(); ++device)
      if (scheduling::Processor &processor = machine.processors[device]; backlog[device] > 0)
        processor.busyUntil.assign(processor.units, backlog[device]);
    for (scheduling::Link &link : machine.links) {
      link.bytesPerSecond /= contention.linkSlowdown;
      link.busyUntil =
          given.gpu->transfers.secondsLeft(link.to == Gpu ? Transfers::Up : Transfers::Down);
    }
    return machine;
  }

  double earliestStartOf(const Task &task) const {
    double start = 0;
    for (TaskId id : task.after)
      if (const Task *earlier = placedEarlier(id))
        start = std::max(start, secondsLeftOf(*earlier));
    return start;
  }

  /// The search may take a hundredth of the time that it is trying to shorten.
  uint64_t effort() const {
    constexpr double secondsPerTrial = 0.3e-6;
    constexpr double mostTrials = 50'000;
    double work = 0;
    for (const Task *task : tasks) {
      const auto &[cpu, gpu] = task->costs;
      work += std::min(cpu.seconds * cpu.units / threads, gpu.seconds * gpu.units / gpuUnits);
    }
    return static_cast<uint64_t>(std::min(work / 100 / secondsPerTrial, mostTrials));
  }

  /// The scheduler takes the cores and the link for independent, but the cores stage the link's
  /// bytes, and both draw on the same memory.
  double likelyTimeOf(const scheduling::Schedule &schedule) const {
    // The part of the CPU that a busy link takes. With staging, it is all of it.
    constexpr double pinnedLoad = 0.25;
    double busy = (stagedShare + (1 - stagedShare) * pinnedLoad) * linkSecondsOf(schedule);
    for (size_t index = 0; index < tasks.size(); ++index)
      if (const scheduling::Cost &cost = tasks[index]->costs[Cpu];
          schedule.placements[index].processor == Cpu)
        busy += cost.seconds * cost.units / threads;
    return std::max(schedule.makespan, backlog[Cpu] + busy);
  }

  /// A schedule that counts on the CPU is compared with ones that count on it less, or not at all.
  scheduling::Schedule scheduleOnBoth(scheduling::Problem problem) const {
    // The GPU's times vary less, so a schedule that uses the CPU more must promise this much.
    constexpr double margin = 1.1;
    uint64_t trials = effort() / 3;
    scheduling::Schedule best = scheduling::scheduleOnTwo(problem, trials);
    double bar = margin * likelyTimeOf(best);
    auto isOnCpu = [](const scheduling::Placement &place) { return place.processor == Cpu; };
    for (double penalty : {3.0, scheduling::never}) {
      if (best.shipments.empty() || std::ranges::none_of(best.placements, isOnCpu) || trials == 0)
        break;
      for (scheduling::Task &task : problem.tasks)
        if (task.costs[Gpu].seconds < scheduling::never)
          task.costs[Cpu].seconds *= penalty;
      scheduling::Schedule wary = scheduling::scheduleOnTwo(problem, trials);
      if (double time = likelyTimeOf(wary); time < bar) {
        bar = std::min(bar, margin * time);
        best = std::move(wary);
      }
    }
    return best;
  }

  bool isChain() const {
    for (TaskId id = graph.oldest() + 1; id < graph.next(); ++id)
      if (const Task *task = graph.find(id);
          task && (task->after.empty() || task->after.back() != id - 1))
        return false;
    return true;
  }

  /// With nothing beside it, a task has to overlap its own transfers, or to use both devices.
  void pipelineLargeTasks() const {
    constexpr int64_t largeBytes = 16 * MiB;
    constexpr double longSeconds = 1e-3;
    bool isAlone = graph.next() - graph.oldest() == 1;
    for (Task *task : tasks) {
      if (task->route != Route::Scheduled || task->what->isVisible)
        continue;
      int64_t moving = task->id + 1 == graph.next() ? task->resultBytes : 0;
      bool isOnHost = true;
      for (const Node::Input &input : task->inputs) {
        bool isMade = graph.find(input.version.writer) != nullptr;
        moving += isMade || input.heldBy != 1 << Cpu ? 0 : input.version.bytes;
        isOnHost = isOnHost && input.heldBy == 1 << Cpu;
      }
      if (isAlone && isOnHost && given.usesOfOther == 1 &&
          (moving > largeBytes || task->seconds() > longSeconds))
        task->route = Route::Passing;
      else if (task->device == Gpu && moving > largeBytes && task->what->loose.empty())
        task->route = Route::Staying;
    }
  }

  sharing::Demand demandOf(const scheduling::Schedule &schedule) const {
    sharing::Demand demand = {
        .threads = threads, .coreSeconds = backlog[Cpu] * threads, .gpuSeconds = backlog[Gpu]};
    for (const Task *task : tasks) {
      if (task->device == Cpu)
        demand.coreSeconds += task->times.coreSeconds;
      else
        demand.gpuSeconds += task->times.gpuSeconds * task->times.gpuShare;
    }
    demand.linkSeconds = linkSecondsOf(schedule) / contention.linkSlowdown;
    return demand;
  }

  std::span<Task *> tasks;
  const Graph &graph;
  const Circumstances &given;
  Station *const station;
  const sharing::Contention contention;
  const unsigned threads;
  const double stagedShare = stagedShareOf(tasks);
  const double now = secondsNow();
  /// How long the earlier tasks would keep all of each device busy.
  std::array<double, 2> backlog = {};
};

} // namespace

scheduling::Machine describeMachine(const Station *station, double stagedShare) {
  scheduling::Machine machine = {{{Machine::get().executor.threads(), Cpu}}};
  if (station) {
    machine.processors.push_back({gpuUnits, Gpu});
    const auto &[staged, pinned] = station->linkRates;
    double rate = 1 / (stagedShare / staged + (1 - stagedShare) / pinned);
    machine.links = {{Cpu, Gpu, linkLatency, rate}, {Gpu, Cpu, linkLatency, rate}};
  }
  return machine;
}

void price(Task &task, const Station *station, const sharing::Contention &contention) {
  const Description &what = *task.what;
  task.costs = {};
  if (task.refusal) {
    task.route = Route::Refused;
    task.costs[Cpu] = {inlineOverhead};
    return;
  }
  if (task.parts.empty())
    task.times = cost::estimate(task.work(), station ? station->gpu.get() : nullptr);
  std::optional<double> share = station ? fixedShareOf(*task.what) : 1;
  // Only a stream can order it with a library's work.
  if (station && what.isVisible)
    share = 0;
  bool isSplit = share > 0 && share < 1;
  bool isSuited = share == 1 ? what.suitsCpu : what.suitsGpu;
  task.route = isSuited && !isSplit ? Route::Scheduled : Route::Passing;

  if (share == 1 || (!share && isSuited && what.suitsCpu && !isRiskyOnCpu(task))) {
    task.costs[Cpu] = costOnCpu(task, Machine::get().executor.threads());
    task.costs[Cpu].seconds *= contention.cpuSlowdown;
  }
  if (share != 1) {
    task.costs[Gpu] = costOnGpu(task);
    task.costs[Gpu].seconds *= contention.gpuSlowdown;
  }
}

void placeOnRank(Task &task, int rank) {
  task.rank = rank;
  task.route = Route::Remote;
  task.state = Task::State::Placed;
  // Its results arrive in the host's memory.
  task.device = Cpu;
  task.costs[Cpu] = std::ranges::min(task.costs, {}, &scheduling::Cost::seconds);
}

sharing::Demand placeAsAssigned(std::span<Task *> tasks, const Station *station) {
  sharing::Contention contention = sharing::lastContention(station);
  sharing::Demand demand = {.threads = Machine::get().executor.threads()};
  for (Task *task : tasks) {
    task->state = Task::State::Placed;
    task->device = *task->assigned;
    if (task->thread) {
      task->route = Route::Stage;
      continue;
    }
    price(*task, station, contention);
    if (task->rank != 0) {
      placeOnRank(*task, task->rank);
      continue;
    }
    if (task->seconds() == scheduling::never)
      task->device = task->device == Cpu ? Gpu : Cpu;
    if (task->device == Cpu || task->route != Route::Scheduled)
      task->otherGpu = nullptr;
    if (task->device == Cpu)
      demand.coreSeconds += task->times.coreSeconds;
    else
      demand.gpuSeconds += task->times.gpuSeconds * task->times.gpuShare;
  }
  return demand;
}

bool areWorthStartingCuda(std::span<Task *const> tasks) {
  // A context takes some hundreds of milliseconds, but the estimate may be far too low.
  constexpr double worthwhile = 50e-3;
  double seconds = 0;
  for (Task *task : tasks) {
    if (task->refusal)
      continue;
    task->times = cost::estimate(task->work(), nullptr);
    std::optional<double> share = fixedShareOf(*task->what);
    if (!task->what->suitsCpu || (share ? share != 1 : isRiskyOnCpu(*task)))
      return true;
    if (!share)
      seconds += task->times.coreSeconds / Machine::get().executor.threads();
  }
  if (seconds > worthwhile)
    return true;
  cudastart::countWork(seconds);
  return false;
}

sharing::Demand place(std::span<Task *> tasks, const Graph &graph, const Circumstances &given) {
  trace::Span span(trace::Activity::Scheduling, tasks.size());
  return Placer(tasks, graph, given).place();
}

} // namespace memcuda::tasks
