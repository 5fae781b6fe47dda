#include "runtime/scheduling/PlanFile.h"

#include "runtime/scheduling/Graph.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cassert>
#include <unordered_map>
#include <unordered_set>

namespace memcuda::scheduling {
namespace {

using Json = nlohmann::ordered_json;

/// A name from a source file need not be UTF-8.
std::string jsonText(const Json &value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::vector<std::string> uniqueNames(std::vector<std::string> names, size_t count,
                                     const std::string &kind) {
  names.resize(count);
  std::unordered_set<std::string> taken;
  std::unordered_map<std::string, unsigned> lastNumbers;
  for (size_t index = 0; index < count; ++index) {
    const std::string wanted =
        names[index].empty() ? kind + " " + std::to_string(index) : names[index];
    unsigned &number = lastNumbers.try_emplace(wanted, 1).first->second;
    names[index] = wanted;
    while (!taken.insert(jsonText(names[index])).second)
      names[index] = wanted + " #" + std::to_string(++number);
  }
  return names;
}

Json namesOf(const std::vector<uint32_t> &indices, const std::vector<std::string> &names) {
  Json list = Json::array();
  for (const uint32_t index : indices)
    list.push_back(names[index]);
  return list;
}

Json actorJson(const Actor &actor, const std::string &name) {
  if (actor.isStage)
    return {{"name", name}, {"stage", actor.cpuSeconds}};
  Json entry = {{"name", name}, {"stateful", actor.isStateful}};
  if (actor.cpuSeconds < never)
    entry.update({{"cpu", actor.cpuSeconds}, {"cpuWidth", actor.cpuWidth}});
  if (actor.gpuSeconds < never)
    entry.update({{"gpu", actor.gpuSeconds}, {"gpuShare", actor.gpuShare}});
  if (actor.staysHome)
    entry["staysHome"] = true;
  return entry;
}

class Writer {
public:
  Writer(const Problem &problem, const Names &given)
      : problem(problem), graph(problem),
        names{uniqueNames(given.tasks, graph.taskCount, "task"),
              uniqueNames(given.data, graph.datumCount, "datum"),
              uniqueNames(given.processors, graph.processorCount, "processor"),
              uniqueNames(given.memories, graph.memoryCount, "memory")} {}

  std::string write(const std::optional<Schedule> &recorded) {
    text = "{\n  \"version\": " + std::to_string(planFileVersion);
    text += ",\n  \"memories\": " + jsonText(names.memories);
    addList("processors", graph.processorCount, [&](size_t index) { return processor(index); });
    addList("links", problem.machine.links.size(), [&](size_t index) { return link(index); });
    addList("data", graph.datumCount, [&](size_t index) { return datum(index); });
    addList("tasks", graph.taskCount, [&](size_t index) { return task(index); });
    if (recorded) {
      assert(recorded->placements.size() == graph.taskCount);
      addList("recorded", graph.taskCount + recorded->shipments.size(), [&](size_t index) {
        return index < graph.taskCount ? placement(index, recorded->placements[index])
                                       : shipment(recorded->shipments[index - graph.taskCount]);
      });
    }
    return text + "\n}\n";
  }

private:
  /// One line for each item, which suits both an editor and grep.
  template <typename Describe> void addList(const char *key, size_t count, Describe describe) {
    text += ",\n  " + jsonText(key) + ": [";
    for (size_t index = 0; index < count; ++index)
      text += (index == 0 ? "\n    " : ",\n    ") + jsonText(describe(index));
    text += count == 0 ? "]" : "\n  ]";
  }

  Json processor(ProcessorIndex index) const {
    const Processor &processor = problem.machine.processors[index];
    Json json = {{"name", names.processors[index]},
                 {"units", processor.units},
                 {"memory", names.memories[processor.memory]}};
    for (const double time : processor.busyUntil)
      json["busyUntil"].push_back(std::max(0.0, time));
    return json;
  }

  Json link(size_t index) const {
    const Link &link = problem.machine.links[index];
    Json json = {{"from", names.memories[link.from]},
                 {"to", names.memories[link.to]},
                 {"latency", link.latency}};
    if (link.bytesPerSecond < never)
      json["bytesPerSecond"] = link.bytesPerSecond;
    if (link.busyUntil > 0)
      json["busyUntil"] = link.busyUntil;
    return json;
  }

  Json datum(DatumIndex index) const {
    const Datum &datum = problem.data[index];
    Json json = {{"name", names.data[index]}, {"bytes", datum.bytes}};
    if (datum.producer)
      json["producer"] = names.tasks[*datum.producer];
    else if (datum.heldBy != 1)
      for (MemoryIndex memory = 0; memory < graph.memoryCount; ++memory)
        if (graph.isHeldFromStart(index, memory))
          json["heldBy"].push_back(names.memories[memory]);
    if (datum.destination)
      json["destination"] = names.memories[*datum.destination];
    return json;
  }

  Json task(TaskIndex index) const {
    const Task &task = problem.tasks[index];
    Json json = {{"name", names.tasks[index]}};
    for (ProcessorIndex processor = 0; processor < graph.processorCount; ++processor)
      if (graph.canRun(index, processor))
        json["cost"][names.processors[processor]] = graph.cost(index, processor).seconds;
    for (ProcessorIndex processor = 0; processor < graph.processorCount; ++processor)
      if (graph.canRun(index, processor) && graph.cost(index, processor).units > 1)
        json["units"][names.processors[processor]] = graph.cost(index, processor).units;
    if (!task.after.empty())
      json["after"] = namesOf(task.after, names.tasks);
    if (!task.inputs.empty())
      json["inputs"] = namesOf(task.inputs, names.data);
    if (task.earliestStart > 0)
      json["earliestStart"] = task.earliestStart;
    return json;
  }

  /// Two clocks may disagree a little, and a file must still be readable.
  static Json withTimes(Json json, double start, double finish) {
    json["start"] = std::max(0.0, start);
    json["finish"] = std::max({0.0, start, finish});
    return json;
  }

  Json placement(TaskIndex index, const Placement &placement) const {
    return withTimes({{"task", names.tasks[index]}, {"on", names.processors[placement.processor]}},
                     placement.start, placement.finish);
  }

  Json shipment(const Shipment &shipment) const {
    const Link &link = problem.machine.links[shipment.link];
    return withTimes({{"datum", names.data[shipment.datum]},
                      {"from", names.memories[link.from]},
                      {"to", names.memories[link.to]}},
                     shipment.start, shipment.finish);
  }

  const Problem &problem;
  const Graph graph;
  const Names names;
  std::string text;
};

} // namespace

std::string planFileText(const Problem &problem, const Names &names,
                         const std::optional<Schedule> &recorded) {
  return Writer(problem, names).write(recorded);
}

std::string planFileText(const Dataflow &flow, const std::optional<PipelineRun> &recorded) {
  std::vector<std::string> names(flow.actors.size());
  std::ranges::transform(flow.actors, names.begin(), &Actor::name);
  names = uniqueNames(std::move(names), flow.actors.size(), "actor");
  Json plan = {{"version", planFileVersion},
               {"cores", flow.platform.cores},
               {"bytesPerSecond", flow.platform.bytesPerSecond},
               {"actors", Json::array()},
               {"edges", Json::array()}};
  for (size_t index = 0; index < names.size(); ++index) {
    plan["actors"].push_back(actorJson(flow.actors[index], names[index]));
    if (recorded)
      plan["recorded"]["cpuShares"][names[index]] = recorded->shares[index];
  }
  for (const Edge &edge : flow.edges) {
    Json &entry = plan["edges"].emplace_back(Json{{"name", edge.name}, {"bytes", edge.bytes}});
    if (edge.from)
      entry["from"] = names[*edge.from];
    entry["to"] = namesOf(edge.to, names);
    entry["buffer"] = edge.isBuffer;
  }
  if (recorded)
    plan["recorded"]["period"] = recorded->period;
  return plan.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

} // namespace memcuda::scheduling
