// Schedulers that try to be slow. They show how far above the truth a bound can be at most.
#include "tool/plan/warps/Estimates.h"

#include <tuple>

namespace memcuda::warps {
namespace {

struct Warp {
  int position = 0;
  bool isStarved = false;
};

/// Serves the warps in the order of `rankOf` their positions, and one of them only when it must.
template <class Rank> int64_t cyclesUnder(const WarpProblem &problem, const Rank &rankOf) {
  std::vector<Warp> warps(problem.warps);
  warps.back().isStarved = true;
  for (int64_t cycles = 0;; ++cycles) {
    std::erase_if(warps,
                  [&](Warp warp) { return warp.position == std::ssize(problem.instructions); });
    if (warps.empty())
      return cycles;
    std::ranges::sort(warps, {}, [&](Warp warp) { return rankOf(warp); });
    std::vector<int> places = problem.warpsPerCycle;
    for (Warp &warp : warps)
      if (places[problem.instructions[warp.position]]-- > 0)
        ++warp.position;
  }
}

} // namespace

int64_t reachedCycles(const WarpProblem &problem) {
  const std::vector<UnitKind> &instructions = problem.instructions;
  auto changesUnit = [&](Warp warp) {
    return warp.position + 1 < std::ssize(instructions) &&
           instructions[warp.position + 1] != instructions[warp.position];
  };
  auto leaderFirst = [](Warp warp) { return std::tuple(warp.isStarved, -warp.position); };
  auto inStep = [](Warp warp) { return warp.position; };
  auto oneUnitAtATime = [&](Warp warp) { return std::tuple(changesUnit(warp), warp.position); };
  auto oneUnitAndStarving = [&](Warp warp) {
    return std::tuple(warp.isStarved, changesUnit(warp), warp.position);
  };
  return std::max({cyclesUnder(problem, leaderFirst), cyclesUnder(problem, inStep),
                   cyclesUnder(problem, oneUnitAtATime), cyclesUnder(problem, oneUnitAndStarving)});
}

} // namespace memcuda::warps
