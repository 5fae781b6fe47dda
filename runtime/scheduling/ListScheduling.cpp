// Graham's list scheduling: a simulation in which idle units take the most urgent ready task.
#include "runtime/scheduling/Algorithms.h"
#include "runtime/scheduling/Draft.h"

#include <cassert>
#include <queue>

namespace memcuda::scheduling {
namespace {

/// For each task, the longest path from its start to the end, with each task at its fastest.
std::vector<double> criticalPaths(const Graph &graph) {
  std::vector<double> paths(graph.taskCount);
  for (TaskIndex task = graph.taskCount; task-- > 0;) {
    double fastest = never;
    for (ProcessorIndex processor = 0; processor < graph.processorCount; ++processor)
      fastest = std::min(fastest, graph.cost(task, processor).seconds);
    assert(fastest < never && "every task can run somewhere");
    for (const TaskIndex later : graph.successors[task])
      paths[task] = std::max(paths[task], paths[later]);
    paths[task] += fastest;
  }
  return paths;
}

template <typename T> using MinHeap = std::priority_queue<T, std::vector<T>, std::greater<>>;

class ListScheduler {
public:
  explicit ListScheduler(Draft &draft);
  void run();

private:
  static constexpr TaskIndex noTask = ~TaskIndex{0};

  /// A task ends and gives units back. Earlier work does so without a task, and a task reaches its
  /// earliest start without units.
  struct Event {
    double time;
    TaskIndex task;
    ProcessorIndex processor;
    unsigned units;

    bool operator>(const Event &other) const { return time > other.time; }
  };

  struct Station {
    unsigned freeUnits = 0;
    /// Places in the list. Some of these tasks have started elsewhere.
    MinHeap<uint32_t> ready;
  };

  void release(TaskIndex task);
  void handle(const Event &event);
  bool startOne();

  Draft &draft;
  const Graph &graph;
  std::vector<TaskIndex> list;
  std::vector<uint32_t> placeInList;
  std::vector<uint32_t> waitsFor;
  std::vector<uint8_t> hasStarted;
  std::vector<Station> stations;
  MinHeap<Event> events;
  double now = 0;
};

ListScheduler::ListScheduler(Draft &draft)
    : draft(draft), graph(draft.graph), placeInList(graph.taskCount), waitsFor(graph.taskCount),
      hasStarted(graph.taskCount), stations(graph.processorCount) {
  orderByRank(criticalPaths(graph), list);
  for (uint32_t place = 0; place < graph.taskCount; ++place)
    placeInList[list[place]] = place;

  for (ProcessorIndex index = 0; index < graph.processorCount; ++index) {
    const Processor &processor = graph.problem.machine.processors[index];
    stations[index].freeUnits = processor.units;
    for (const double time : processor.busyUntil) {
      if (time > 0) {
        --stations[index].freeUnits;
        events.push({time, noTask, index, 1});
      }
    }
  }
  for (const TaskIndex task : list) {
    waitsFor[task] = graph.predecessors[task].size();
    if (waitsFor[task] == 0)
      release(task);
  }
}

void ListScheduler::release(TaskIndex task) {
  if (const double time = graph.problem.tasks[task].earliestStart; time > now) {
    events.push({time, task, 0, 0});
    return;
  }
  for (ProcessorIndex processor = 0; processor < graph.processorCount; ++processor)
    if (graph.canRun(task, processor))
      stations[processor].ready.push(placeInList[task]);
}

void ListScheduler::handle(const Event &event) {
  if (event.units == 0) {
    release(event.task);
    return;
  }
  stations[event.processor].freeUnits += event.units;
  if (event.task == noTask)
    return;
  for (const TaskIndex later : graph.successors[event.task])
    if (--waitsFor[later] == 0)
      release(later);
}

/// A processor offers to run only its most urgent task, so narrow ones cannot starve a wide one.
bool ListScheduler::startOne() {
  std::pair<uint32_t, double> best{noTask, never};
  ProcessorIndex chosen = 0;
  for (ProcessorIndex processor = 0; processor < graph.processorCount; ++processor) {
    auto &[freeUnits, ready] = stations[processor];
    if (freeUnits == 0)
      continue;
    while (!ready.empty() && hasStarted[list[ready.top()]] != 0)
      ready.pop();
    if (ready.empty())
      continue;
    const Cost cost = graph.cost(list[ready.top()], processor);
    if (const std::pair offer{ready.top(), cost.seconds}; cost.units <= freeUnits && offer < best) {
      best = offer;
      chosen = processor;
    }
  }
  if (best.first == noTask)
    return false;

  const TaskIndex task = list[best.first];
  const unsigned units = graph.cost(task, chosen).units;
  hasStarted[task] = 1;
  stations[chosen].freeUnits -= units;
  events.push({draft.placeAt(task, chosen, now), task, chosen, units});
  return true;
}

void ListScheduler::run() {
  draft.begin();
  for (uint32_t started = 0; started < graph.taskCount;) {
    if (startOne()) {
      ++started;
      continue;
    }
    now = events.top().time;
    while (!events.empty() && events.top().time == now) {
      const Event event = events.top();
      events.pop();
      handle(event);
    }
  }
  draft.finish();
}

} // namespace

void draftByList(Draft &draft) { ListScheduler(draft).run(); }

Schedule scheduleByList(const Problem &problem) {
  const Graph graph(problem);
  Draft draft(graph);
  draftByList(draft);
  Schedule schedule;
  draft.copyTo(schedule);
  return schedule;
}

} // namespace memcuda::scheduling
