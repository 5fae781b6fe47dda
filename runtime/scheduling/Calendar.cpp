#include "runtime/scheduling/Calendar.h"

#include "runtime/scheduling/Problem.h"

#include <algorithm>
#include <cassert>

namespace memcuda::scheduling {
namespace {

/// Beyond one step for each unit, which the ragged end of a schedule can take.
constexpr size_t stepsForGaps = 48;

} // namespace

Calendar::Calendar(unsigned units, std::span<const double> busyUntil)
    : keptSteps(units + stepsForGaps) {
  assert(units > 0 && busyUntil.size() <= units);
  std::vector<double> releases(busyUntil.begin(), busyUntil.end());
  std::ranges::sort(releases);
  initialSteps.reserve(releases.size() + 2);
  initialSteps.push_back({0, static_cast<unsigned>(units - releases.size())});
  for (const double release : releases) {
    if (release > initialSteps.back().from)
      initialSteps.push_back({release, initialSteps.back().freeUnits});
    ++initialSteps.back().freeUnits;
  }
  initialSteps.push_back({never, 0});
  steps.reserve(initialSteps.size() + stepsForGaps);
  clear();
}

Calendar::Opening Calendar::find(double ready, double seconds, unsigned units) const {
  assert(ready < never && seconds < never);
  if (seconds == 0)
    return {ready, ready};

  uint32_t first = 0;
  for (size_t span = steps.size(); span > 1; span -= span / 2)
    first += steps[first + span / 2].from <= ready ? span / 2 : 0;

  double start = std::max(ready, steps[first].from);
  for (uint32_t step = first;; ++step) {
    const double end = steps[step + 1].from;
    if (steps[step].freeUnits < units) {
      start = end;
      first = step + 1;
    } else if (start + seconds <= end) {
      return {start, start + seconds, first};
    }
  }
}

void Calendar::book(const Opening &opening, unsigned units) {
  if (opening.finish == opening.start)
    return;

  size_t first = opening.step;
  if (steps[first].from < opening.start) {
    steps.insert(steps.begin() + first + 1, {opening.start, steps[first].freeUnits});
    ++first;
  }
  size_t end = first;
  for (; steps[end].from < opening.finish; ++end)
    steps[end].freeUnits -= units;

  if (steps[end].from > opening.finish)
    steps.insert(steps.begin() + end, {opening.finish, steps[end - 1].freeUnits + units});
  else if (steps[end].freeUnits == steps[end - 1].freeUnits)
    steps.erase(steps.begin() + end);
  if (first > 0 && steps[first].freeUnits == steps[first - 1].freeUnits)
    steps.erase(steps.begin() + first);

  if (steps.size() > keptSteps + stepsForGaps)
    steps.erase(steps.begin(), steps.end() - keptSteps);
}

} // namespace memcuda::scheduling
