#include "tool/plan/MachineReader.h"

#include <algorithm>

namespace memcuda::plan {
namespace {

using namespace scheduling;
using Kind = JsonValue::Kind;

constexpr int mostProcessors = 1024;
constexpr uint32_t mostMemories = 64;

class MachineReader {
public:
  NamedMachine read(const Field &plan) {
    for (const Field &name : plan["memories"].items())
      named.memories.declare(name);
    hasListOfMemories = named.memories.size() > 0;
    readProcessors(plan["processors"]);
    if (named.memories.size() > mostMemories)
      named.memories.declaration(mostMemories)
          .fail("a machine has at most " + std::to_string(mostMemories) + " memories");
    for (const Field &link : plan["links"].items())
      readLink(link);
    checkRoutes();
    return std::move(named);
  }

private:
  /// Without a list of memories, the processors declare them.
  MemoryIndex memoryOf(const Field &name, const Field &processor) {
    if (!name)
      return hasListOfMemories ? 0 : impliedMemory("host", processor);
    return hasListOfMemories ? named.memories.indexOf(name) : impliedMemory(name.name(), name);
  }

  MemoryIndex impliedMemory(const std::string &name, const Field &place) {
    const auto known = named.memories.find(name);
    return known ? *known : named.memories.declare(name, place);
  }

  void readProcessors(const Field &list) {
    if (list.is(Kind::Number)) {
      const int64_t count = list.wholeNumber(1, mostProcessors);
      for (int64_t index = 0; index < count; ++index)
        named.processors.declare("p" + std::to_string(index), list);
      named.machine.processors.resize(count,
                                      {1, hasListOfMemories ? 0 : impliedMemory("host", list)});
      return;
    }
    for (const Field &item : list.items())
      readProcessor(named.processors.declareObject(item));
    if (named.processors.size() == 0 || named.processors.size() > mostProcessors)
      list.fail("'processors' must list or count from 1 to " + std::to_string(mostProcessors) +
                " processors");
  }

  void readProcessor(const Field &field) {
    field.allowKeys({"name", "units", "memory", "busyUntil"});
    Processor processor{.memory = memoryOf(field["memory"], field)};
    if (field["units"])
      processor.units = field["units"].wholeNumber(1, mostUnits);

    const Field busy = field["busyUntil"];
    if (busy.is(Kind::List))
      for (const Field &time : busy.items())
        processor.busyUntil.push_back(time.seconds());
    else if (busy)
      processor.busyUntil.assign(processor.units, busy.seconds());
    if (processor.busyUntil.size() > processor.units)
      busy.fail("'busyUntil' has more times than there are units");
    named.machine.processors.push_back(std::move(processor));
  }

  void readLink(const Field &field) {
    field.allowKeys({"between", "from", "to", "latency", "bytesPerSecond", "busyUntil"});
    const Field between = field["between"];
    const std::vector<Field> ends =
        between ? between.items() : std::vector{field["from"], field["to"]};
    if (between && (ends.size() != 2 || field["from"] || field["to"]))
      between.fail("'between' takes two memories, in place of 'from' and 'to'");

    Link link{.from = named.memories.indexOf(ends[0]),
              .to = named.memories.indexOf(ends[1]),
              .latency = field["latency"].secondsOr(0),
              .busyUntil = field["busyUntil"].secondsOr(0)};
    if (link.from == link.to)
      ends[1].fail("a link must lead to another memory");
    if (const Field rate = field["bytesPerSecond"]) {
      link.bytesPerSecond = rate.bytes();
      if (link.bytesPerSecond < 1)
        rate.fail("'bytesPerSecond' must be at least 1");
    }
    named.machine.links.push_back(link);
    if (between) {
      std::swap(link.from, link.to);
      named.machine.links.push_back(link);
    }
  }

  void checkRoutes() const {
    const std::vector<std::string> names = named.memories.names();
    for (MemoryIndex memory = 1; memory < names.size(); ++memory)
      for (const auto &[from, to] : {std::pair(0U, memory), std::pair(memory, 0U)})
        if (!findLink(named.machine, from, to))
          named.memories.declaration(memory).fail("there is no link from " + inQuotes(names[from]) +
                                                  " to " + inQuotes(names[to]));
  }

  NamedMachine named;
  bool hasListOfMemories = false;
};

} // namespace

NamedMachine readMachine(const Field &plan) { return MachineReader().read(plan); }

std::optional<uint32_t> findLink(const Machine &machine, MemoryIndex from, MemoryIndex to) {
  const auto link = std::ranges::find_if(
      machine.links, [&](const Link &link) { return link.from == from && link.to == to; });
  if (link == machine.links.end())
    return std::nullopt;
  return link - machine.links.begin();
}

} // namespace memcuda::plan
