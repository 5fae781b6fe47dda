#include "tool/plan/PlanReader.h"

#include "tool/plan/MachineReader.h"

#include <algorithm>
#include <cmath>

namespace memcuda::plan {
namespace {

using namespace scheduling;
using Kind = JsonValue::Kind;

/// Until `sortTasks`, tasks are numbered as in the file.
class PlanReader {
public:
  explicit PlanReader(const Field &root) : root(root), machine(readMachine(root)) {}
  Plan read();

private:
  struct Dependency {
    TaskIndex on;
    Field place;
  };
  /// A task, and how many of its dependencies have been followed.
  using Path = std::vector<std::pair<TaskIndex, size_t>>;

  void readDatum(const Field &field);
  void readTask(const Field &field);
  void readCosts(const Field &field, Task &task) const;
  void readEdge(const Field &field, Task &task);
  Schedule readRecorded(const Field &list) const;
  Shipment readShipment(const Field &field) const;

  std::vector<TaskIndex> topologicalOrder() const;
  [[noreturn]] void failForCycle(const Path &path, const Dependency &closing) const;
  void sortTasks();

  const Field &root;
  NamedMachine machine;
  Declarations tasks{"task"};
  Declarations data{"datum"};
  std::vector<std::vector<Dependency>> dependencies;
  Plan plan;
};

Plan PlanReader::read() {
  plan.problem.machine = machine.machine;
  plan.names.memories = machine.memories.names();
  plan.names.processors = machine.processors.names();

  if (!root["tasks"])
    root.fail("'tasks' is missing");
  std::vector<Field> taskFields = root["tasks"].items();
  for (Field &field : taskFields)
    field = tasks.declareObject(field);
  plan.names.tasks = tasks.names();
  for (const Field &field : root["data"].items())
    readDatum(data.declareObject(field));
  plan.names.data = data.names();
  for (const Field &field : taskFields)
    readTask(field);
  if (root["recorded"])
    plan.recorded = readRecorded(root["recorded"]);
  sortTasks();
  return std::move(plan);
}

void PlanReader::readDatum(const Field &field) {
  field.allowKeys({"name", "bytes", "producer", "heldBy", "destination"});
  Datum datum{.bytes = std::llround(field["bytes"].bytes())};
  if (const Field producer = field["producer"])
    datum.producer = tasks.indexOf(producer);
  if (const Field holders = field["heldBy"]) {
    if (datum.producer)
      holders.fail("no memory holds it from the start, since it has a 'producer'");
    datum.heldBy = 0;
    for (const Field &holder : holders.items())
      datum.heldBy |= uint64_t{1} << machine.memories.indexOf(holder);
    if (datum.heldBy == 0)
      holders.fail("'heldBy' is empty");
  }
  if (const Field destination = field["destination"])
    datum.destination = machine.memories.indexOf(destination);
  plan.problem.data.push_back(datum);
}

void PlanReader::readTask(const Field &field) {
  field.allowKeys({"name", "cost", "units", "after", "inputs", "earliestStart"});
  Task task{.earliestStart = field["earliestStart"].secondsOr(0)};
  readCosts(field, task);
  dependencies.emplace_back();
  for (const Field &edge : field["after"].items())
    readEdge(edge, task);
  for (const Field &input : field["inputs"].items()) {
    task.inputs.push_back(data.indexOf(input));
    if (const auto producer = plan.problem.data[task.inputs.back()].producer)
      dependencies.back().push_back({*producer, input});
  }
  plan.problem.tasks.push_back(std::move(task));
}

void PlanReader::readCosts(const Field &field, Task &task) const {
  const Field cost = field["cost"];
  task.costs.resize(machine.processors.size(), {cost.is(Kind::Object) ? never : cost.seconds()});
  if (cost.is(Kind::Object)) {
    const auto members = cost.members();
    if (members.empty())
      cost.fail("'cost' names no processor");
    for (const auto &[name, seconds] : members) {
      const ProcessorIndex processor = machine.processors.indexOf(name);
      task.costs[processor].seconds = seconds.seconds();
    }
  }

  const std::vector<Processor> &processors = machine.machine.processors;
  const Field units = field["units"];
  if (units.is(Kind::Object)) {
    for (const auto &[name, count] : units.members()) {
      const ProcessorIndex processor = machine.processors.indexOf(name);
      task.costs[processor].units = count.wholeNumber(1, processors[processor].units);
    }
  } else if (units) {
    const unsigned count = units.wholeNumber(1, mostUnits);
    for (ProcessorIndex processor = 0; processor < processors.size(); ++processor)
      task.costs[processor].units = std::min(count, processors[processor].units);
  }
}

/// An edge with bytes is a datum of its own.
void PlanReader::readEdge(const Field &field, Task &task) {
  const bool hasBytes = field.is(Kind::Object);
  if (hasBytes)
    field.allowKeys({"task", "bytes"});
  const Field name = hasBytes ? field["task"] : field;
  const TaskIndex earlier = tasks.indexOf(name);
  dependencies.back().push_back({earlier, name});
  if (!hasBytes) {
    task.after.push_back(earlier);
    return;
  }
  task.inputs.push_back(plan.problem.data.size());
  plan.problem.data.push_back({std::llround(field["bytes"].bytes()), earlier});
  plan.names.data.push_back(name.name() + " to " + plan.names.tasks[plan.problem.tasks.size()]);
}

template <typename Event> Event withTimes(Event event, const Field &field) {
  event.start = field["start"].seconds();
  event.finish = field["finish"].seconds();
  if (event.finish < event.start)
    field["finish"].fail("'finish' is before 'start'");
  return event;
}

Shipment PlanReader::readShipment(const Field &field) const {
  field.allowKeys({"datum", "from", "to", "start", "finish"});
  const MemoryIndex from = machine.memories.indexOf(field["from"]);
  const auto link = findLink(machine.machine, from, machine.memories.indexOf(field["to"]));
  if (!link)
    field["to"].fail("there is no link from 'from' to 'to'");
  return withTimes(Shipment{data.indexOf(field["datum"]), *link}, field);
}

Schedule PlanReader::readRecorded(const Field &list) const {
  Schedule schedule{std::vector<Placement>(tasks.size(), {.finish = never})};
  for (const Field &field : list.about("'recorded'").items()) {
    if (field["datum"]) {
      schedule.shipments.push_back(readShipment(field));
    } else {
      field.allowKeys({"task", "on", "start", "finish"});
      Placement &placement = schedule.placements[tasks.indexOf(field["task"])];
      if (placement.finish < never)
        field["task"].fail("task " + inQuotes(field["task"].name()) + " is there twice");
      placement = withTimes(Placement{machine.processors.indexOf(field["on"])}, field);
    }
    schedule.makespan = std::max(schedule.makespan, field["finish"].seconds());
  }
  for (TaskIndex task = 0; task < tasks.size(); ++task)
    if (schedule.placements[task].finish == never)
      list.fail("'recorded' lacks task " + inQuotes(plan.names.tasks[task]));
  return schedule;
}

/// Depth first, with a stack of its own, since a chain may be a million tasks long.
std::vector<TaskIndex> PlanReader::topologicalOrder() const {
  enum class Visit : uint8_t { None, OnPath, Done };
  std::vector<Visit> visits(tasks.size());
  std::vector<TaskIndex> order;
  Path path;
  const auto enter = [&](TaskIndex task) {
    if (visits[task] == Visit::None) {
      visits[task] = Visit::OnPath;
      path.emplace_back(task, 0);
    }
  };
  for (TaskIndex first = 0; first < tasks.size(); ++first) {
    for (enter(first); !path.empty();) {
      auto &[task, followed] = path.back();
      if (followed == dependencies[task].size()) {
        visits[task] = Visit::Done;
        order.push_back(task);
        path.pop_back();
        continue;
      }
      const Dependency &dependency = dependencies[task][followed++];
      if (visits[dependency.on] == Visit::OnPath)
        failForCycle(path, dependency);
      enter(dependency.on);
    }
  }
  return order;
}

void PlanReader::failForCycle(const Path &path, const Dependency &closing) const {
  constexpr ptrdiff_t mostNamed = 10;
  const std::string last = inQuotes(plan.names.tasks[path.back().first]);
  const auto first = std::ranges::find(path, closing.on, &Path::value_type::first);
  const ptrdiff_t others = path.end() - first - 1;
  std::string cycle = last;
  for (ptrdiff_t step = 0; step < std::min(others, mostNamed); ++step)
    cycle += " after " + inQuotes(plan.names.tasks[first[step].first]);
  if (others > mostNamed)
    cycle += " after " + std::to_string(others - mostNamed) + " more";
  closing.place.fail("there is a cycle: " + cycle + " after " + last);
}

template <typename T> void permute(std::vector<T> &items, const std::vector<TaskIndex> &order) {
  std::vector<T> sorted;
  sorted.reserve(items.size());
  for (const TaskIndex index : order)
    sorted.push_back(std::move(items[index]));
  items = std::move(sorted);
}

void PlanReader::sortTasks() {
  const std::vector<TaskIndex> order = topologicalOrder();
  std::vector<TaskIndex> newIndex(order.size());
  for (TaskIndex index = 0; index < order.size(); ++index)
    newIndex[order[index]] = index;

  for (Task &task : plan.problem.tasks)
    for (TaskIndex &earlier : task.after)
      earlier = newIndex[earlier];
  for (Datum &datum : plan.problem.data)
    if (datum.producer)
      datum.producer = newIndex[*datum.producer];
  permute(plan.problem.tasks, order);
  permute(plan.names.tasks, order);
  if (plan.recorded)
    permute(plan.recorded->placements, order);
}

} // namespace

void checkVersion(const Field &plan) {
  const Field version = plan["version"];
  const std::string known = std::to_string(planFileVersion);
  if (!version)
    version.fail("'version' is missing; a plan starts with \"version\": " + known);
  if (const int64_t given = version.wholeNumber(1, INT32_MAX); given > planFileVersion)
    version.fail("version " + std::to_string(given) +
                 " needs a newer memcuda-plan; this one reads version " + known);
}

Plan readPlan(const JsonFile &file) {
  const Field root(file);
  checkVersion(root);
  root.allowKeys({"version", "memories", "processors", "links", "data", "tasks", "recorded"});
  return PlanReader(root).read();
}

} // namespace memcuda::plan
