#include "tool/plan/Validation.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace memcuda::scheduling {
namespace {

using Violation = std::optional<std::string>;

std::string named(const char *kind, size_t index) { return kind + (" " + std::to_string(index)); }

bool lasts(double start, double finish, double seconds) {
  constexpr double rounding = 1e-12;
  return std::isfinite(finish) && std::abs(start + seconds - finish) <= rounding * finish;
}

/// The units of a processor or a link that are in use, over time.
class Use {
public:
  void add(double start, double finish, int units) {
    if (finish <= start)
      return;
    changes.emplace_back(start, units);
    changes.emplace_back(finish, -units);
  }

  bool exceeds(int units) {
    std::ranges::sort(changes);
    return std::ranges::any_of(changes, [&](auto change) { return (units -= change.second) < 0; });
  }

private:
  std::vector<std::pair<double, int>> changes;
};

class Validator {
public:
  Validator(const Problem &problem, const Schedule &schedule)
      : problem(problem), machine(problem.machine), schedule(schedule) {}

  Violation run() {
    if (schedule.placements.size() != problem.tasks.size())
      return "there is not one placement for each task";
    for (const auto check : {&Validator::checkProcessors, &Validator::checkLinks,
                             &Validator::checkOrder, &Validator::checkMakespan})
      if (Violation violation = (this->*check)())
        return violation;
    return std::nullopt;
  }

private:
  double arrival(DatumIndex index, MemoryIndex memory) const {
    const Datum &datum = problem.data[index];
    if (datum.producer) {
      const Placement &producer = schedule.placements[*datum.producer];
      if (machine.processors[producer.processor].memory == memory)
        return producer.finish;
    } else if ((datum.heldBy >> memory & 1) != 0) {
      return 0;
    }
    const auto shipped = arrivals.find({index, memory});
    return shipped == arrivals.end() ? never : shipped->second;
  }

  Violation checkProcessors() {
    std::vector<Use> uses(machine.processors.size());
    for (size_t task = 0; task < problem.tasks.size(); ++task) {
      const auto [processor, start, finish] = schedule.placements[task];
      if (processor >= uses.size())
        return named("task", task) + " is on no processor";
      const Cost &cost = problem.tasks[task].costs[processor];
      if (!lasts(start, finish, cost.seconds))
        return named("task", task) + " does not last as long as it costs";
      uses[processor].add(start, finish,
                          std::clamp(cost.units, 1U, machine.processors[processor].units));
    }
    for (size_t processor = 0; processor < uses.size(); ++processor) {
      for (const double time : machine.processors[processor].busyUntil)
        uses[processor].add(0, time, 1);
      if (uses[processor].exceeds(machine.processors[processor].units))
        return named("processor", processor) + " has too few units";
    }
    return std::nullopt;
  }

  Violation checkLinks() {
    std::vector<Use> uses(machine.links.size());
    for (const Shipment &shipment : schedule.shipments) {
      if (shipment.link >= uses.size() || shipment.datum >= problem.data.size())
        return "a shipment has no link or no datum";
      const Link &link = machine.links[shipment.link];
      const double seconds =
          link.latency + problem.data[shipment.datum].bytes / link.bytesPerSecond;
      if (!lasts(shipment.start, shipment.finish, seconds))
        return named("datum", shipment.datum) + " does not take its time on the link";
      if (arrival(shipment.datum, link.to) < never)
        return named("datum", shipment.datum) + " comes to a memory twice";
      arrivals[{shipment.datum, link.to}] = shipment.finish;
      uses[shipment.link].add(shipment.start, shipment.finish, 1);
    }
    for (size_t link = 0; link < uses.size(); ++link) {
      uses[link].add(0, machine.links[link].busyUntil, 1);
      if (uses[link].exceeds(1))
        return named("link", link) + " carries two things at once";
    }
    return std::nullopt;
  }

  Violation checkOrder() {
    for (const Shipment &shipment : schedule.shipments)
      if (shipment.start < arrival(shipment.datum, machine.links[shipment.link].from))
        return named("datum", shipment.datum) + " leaves a memory before it is there";

    for (size_t index = 0; index < problem.tasks.size(); ++index) {
      const Task &task = problem.tasks[index];
      const Placement &placement = schedule.placements[index];
      if (placement.start < std::max(0.0, task.earliestStart))
        return named("task", index) + " starts before its earliest start";
      for (const TaskIndex earlier : task.after)
        if (placement.start < schedule.placements[earlier].finish)
          return named("task", index) + " starts before the end of " + named("task", earlier);
      for (const DatumIndex datum : task.inputs)
        if (placement.start < arrival(datum, machine.processors[placement.processor].memory))
          return named("task", index) + " starts without " + named("datum", datum);
    }
    return std::nullopt;
  }

  Violation checkMakespan() {
    double end = 0;
    for (const Placement &placement : schedule.placements)
      end = std::max(end, placement.finish);
    for (size_t datum = 0; datum < problem.data.size(); ++datum) {
      if (const auto destination = problem.data[datum].destination)
        end = std::max(end, arrival(datum, *destination));
      if (end == never)
        return named("datum", datum) + " never reaches its destination";
    }
    if (end != schedule.makespan)
      return "the makespan is not when the schedule ends";
    return std::nullopt;
  }

  const Problem &problem;
  const Machine &machine;
  const Schedule &schedule;
  std::map<std::pair<DatumIndex, MemoryIndex>, double> arrivals;
};

} // namespace

std::optional<std::string> findViolation(const Problem &problem, const Schedule &schedule) {
  return Validator(problem, schedule).run();
}

} // namespace memcuda::scheduling
