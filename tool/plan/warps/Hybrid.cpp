// A best-first search for the longest schedule. Every schedule passes through an open state, so the
// largest bound among those holds for the whole problem, wherever the search stops.
#include "tool/plan/warps/BusyPeriods.h"

#include <map>
#include <queue>
#include <tuple>

namespace memcuda::warps {
namespace {

/// The states that can follow one state after a cycle, each of them once.
class Successors {
public:
  Successors(const WarpProblem &problem, const Positions &from)
      : problem(problem), from(from), waiting(problem.warpsPerCycle.size(), 0) {
    for (int position : from)
      ++waiting[problem.instructions[position]];
    for (size_t kind = 0; kind < waiting.size(); ++kind)
      toServe.push_back(std::min(waiting[kind], problem.warpsPerCycle[kind]));
  }

  /// Stops as soon as `visit` returns false, and returns whether it never did.
  template <class Visit> bool forEach(const Visit &visit) { return chooseFrom(0, visit); }

private:
  /// Warps at the same position are alike, so all that matters is how many of them are served.
  template <class Visit> bool chooseFrom(size_t first, const Visit &visit) {
    if (first == from.size())
      return visit(next);
    int position = from[first];
    UnitKind kind = problem.instructions[position];
    int alike = std::ranges::upper_bound(from, position) - from.begin() - first;
    size_t placed = next.size();
    int places = toServe[kind];

    waiting[kind] -= alike;
    for (int served = std::max(0, places - waiting[kind]); served <= std::min(alike, places);
         ++served) {
      next.insert(next.end(), alike - served, position);
      if (position + 1 < std::ssize(problem.instructions))
        next.insert(next.end(), served, position + 1);
      toServe[kind] = places - served;
      if (!chooseFrom(first + alike, visit))
        return false;
      next.resize(placed);
    }
    toServe[kind] = places;
    waiting[kind] += alike;
    return true;
  }

  const WarpProblem &problem;
  const Positions &from;
  /// By kind, among the warps whose turn in chooseFrom has not come.
  std::vector<int> waiting;
  std::vector<int> toServe;
  Positions next;
};

/// For each state that was found, the latest cycle after which it was.
using Arrivals = std::map<Positions, int64_t>;

struct OpenState {
  int64_t bound = 0;
  int64_t elapsed = 0;
  Arrivals::const_iterator arrival;

  /// Among equal bounds, the state that is nearest to proving its own comes first.
  bool operator<(const OpenState &other) const {
    return std::tie(bound, elapsed) < std::tie(other.bound, other.elapsed);
  }
};

} // namespace

Estimate hybridCycles(const WarpProblem &problem, int64_t effort) {
  if (problem.instructions.empty())
    return {0, true};
  BusyPeriods periods = BusyPeriods::tightest(problem);
  Arrivals arrivals;
  std::priority_queue<OpenState> open;
  auto arrive = [&](const Positions &positions, int64_t elapsed, int64_t knownBound) {
    auto [arrival, isNew] = arrivals.try_emplace(positions, elapsed);
    if (!isNew && arrival->second >= elapsed)
      return;
    arrival->second = elapsed;
    int64_t bound = elapsed + periods.remainingCycles(positions);
    open.push({std::min(bound, knownBound), elapsed, arrival});
  };

  arrive(Positions(problem.warps, 0), 0, scheduling::pessimisticCycles(problem));
  while (true) {
    OpenState state = open.top();
    open.pop();
    const auto &[positions, latestArrival] = *state.arrival;
    if (state.elapsed < latestArrival)
      continue;
    if (positions.empty())
      return {state.elapsed, true};
    bool isExpanded = Successors(problem, positions).forEach([&](const Positions &next) {
      arrive(next, state.elapsed + 1, state.bound);
      return --effort >= 0;
    });
    if (!isExpanded)
      return {state.bound, false};
  }
}

} // namespace memcuda::warps
