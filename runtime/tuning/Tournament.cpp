#include "runtime/tuning/Tournament.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace memcuda::tuning {
namespace {

struct Cut {
  size_t places;
  /// Over the best time.
  double ratio;
};

constexpr std::array<Cut, 4> cuts = {{{8, 1.5}, {4, 1.15}, {3, 1.06}, {3, 1.04}}};

} // namespace

Tournament::Tournament(size_t candidates) : times(candidates, INFINITY), remaining(candidates) {
  std::iota(remaining.begin(), remaining.end(), 0);
  if (candidates > 1)
    waiting.assign(remaining.rbegin(), remaining.rend());
}

std::optional<size_t> Tournament::next() {
  if (waiting.empty())
    return std::nullopt;
  size_t candidate = waiting.back();
  waiting.pop_back();
  ++running;
  return candidate;
}

void Tournament::record(size_t candidate, std::optional<double> seconds) {
  --running;
  times[candidate] = std::min(times[candidate], seconds.value_or(INFINITY));
  if (isOver() && round < cuts.size())
    beginRound();
}

void Tournament::beginRound() {
  Cut cut = cuts[round++];
  double slowest = cut.ratio * std::ranges::min(times);
  std::erase_if(remaining, [&](size_t each) { return each == 0 || !(times[each] < slowest); });
  std::ranges::sort(remaining, {}, [&](size_t each) { return times[each]; });
  remaining.resize(std::min(remaining.size(), cut.places));
  if (!remaining.empty())
    remaining.push_back(0);
  waiting = remaining;
}

size_t Tournament::best() const {
  constexpr double clearly = 1.01;
  auto fastest = std::ranges::min_element(times);
  return *fastest * clearly < times[0] ? fastest - times.begin() : 0;
}

} // namespace memcuda::tuning
