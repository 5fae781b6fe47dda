#include "runtime/scheduling/Traffic.h"

#include <algorithm>
#include <cassert>

namespace memcuda::scheduling {

Traffic::Traffic(const Graph &graph) : graph(graph) {
  calendars.reserve(graph.problem.machine.links.size());
  for (const Link &link : graph.problem.machine.links)
    calendars.emplace_back(1, std::span(&link.busyUntil, 1));

  initialArrivals.reserve(static_cast<size_t>(graph.datumCount) * graph.memoryCount);
  for (DatumIndex datum = 0; datum < graph.datumCount; ++datum)
    for (MemoryIndex memory = 0; memory < graph.memoryCount; ++memory)
      initialArrivals.push_back(graph.isHeldFromStart(datum, memory) ? 0 : never);
  arrivals = initialArrivals;
  booked.reserve(graph.datumCount);
}

void Traffic::clear() {
  for (Calendar &calendar : calendars)
    calendar.clear();
  arrivals = initialArrivals;
  booked.clear();
  latestDelivery = 0;
}

double Traffic::firstArrival(DatumIndex datum) const {
  double first = never;
  for (MemoryIndex memory = 0; memory < graph.memoryCount; ++memory)
    first = std::min(first, arrival(datum, memory));
  return first;
}

Traffic::Hop Traffic::bestHop(DatumIndex datum, MemoryIndex to, double notBefore,
                              double part) const {
  Hop best;
  for (const uint32_t link : graph.linksInto[to]) {
    const double there = arrival(datum, graph.problem.machine.links[link].from);
    if (there == never)
      continue;
    const double seconds = part * graph.secondsOnLink(datum, link);
    const Calendar::Opening opening = calendars[link].find(std::max(there, notBefore), seconds, 1);
    if (opening.finish < best.opening.finish)
      best = {link, opening};
  }
  return best;
}

double Traffic::bring(DatumIndex datum, MemoryIndex to) {
  if (arrival(datum, to) < never)
    return arrival(datum, to);

  Hop hop = bestHop(datum, to, 0, 1);
  if (hop.opening.finish == never && to != 0) {
    bring(datum, 0);
    hop = bestHop(datum, to, 0, 1);
  }
  assert(hop.opening.finish < never && "memory 0 has links to and from all others");
  calendars[hop.link].book(hop.opening, 1);
  booked.push_back({datum, hop.link, hop.opening.start, hop.opening.finish});
  return arrival(datum, to) = hop.opening.finish;
}

double Traffic::gatherInputs(TaskIndex task, MemoryIndex memory) {
  double last = 0;
  missing.clear();
  for (const DatumIndex datum : graph.inputs[task]) {
    if (arrival(datum, memory) < never)
      last = std::max(last, arrival(datum, memory));
    else
      missing.emplace_back(firstArrival(datum), datum);
  }
  // On one link, the order in which they come to exist brings the last one soonest.
  if (missing.size() > 1)
    std::ranges::sort(missing);
  for (const auto &[exists, datum] : missing)
    last = std::max(last, bring(datum, memory));
  return last;
}

Traffic::Guess Traffic::guessInputs(TaskIndex task, MemoryIndex memory,
                                    const std::vector<double> &parts) const {
  Guess guess;
  double lastShipped = 0;
  for (const DatumIndex datum : graph.inputs[task]) {
    if (arrival(datum, memory) < never) {
      guess.arrival = std::max(guess.arrival, arrival(datum, memory));
      continue;
    }
    Calendar::Opening way = bestHop(datum, memory, lastShipped, parts[datum]).opening;
    if (way.finish == never) {
      way = bestHop(datum, 0, lastShipped, parts[datum]).opening;
      way.finish += parts[datum] * graph.travel(datum, 0, memory);
    }
    lastShipped = way.finish;
    guess.arrival = std::max(guess.arrival, way.finish);
    guess.secondsOnLinks += way.finish - way.start;
  }
  return guess;
}

double Traffic::guessResults(TaskIndex task, MemoryIndex memory, double finish) const {
  for (const DatumIndex datum : graph.outputs[task]) {
    const MemoryIndex destination = graph.problem.data[datum].destination.value_or(memory);
    if (destination == memory)
      continue;
    const Indices links = graph.linksInto[destination];
    const auto direct = std::ranges::find(
        links, memory, [&](uint32_t link) { return graph.problem.machine.links[link].from; });
    const double seconds = graph.travel(datum, memory, destination);
    finish = direct == links.end() ? finish + seconds
                                   : calendars[*direct].find(finish, seconds, 1).finish;
  }
  return finish;
}

void Traffic::produceOutputs(TaskIndex task, MemoryIndex memory, double finish) {
  for (const DatumIndex datum : graph.outputs[task])
    arrival(datum, memory) = finish;
}

void Traffic::deliver(DatumIndex datum) {
  if (const auto destination = graph.problem.data[datum].destination)
    latestDelivery = std::max(latestDelivery, bring(datum, *destination));
}

} // namespace memcuda::scheduling
