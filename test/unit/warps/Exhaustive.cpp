#include "test/unit/warps/Exhaustive.h"

namespace memcuda::warps {

int64_t Exhaustive::longestFrom(std::vector<int> positions) {
  std::erase(positions, std::ssize(problem.instructions));
  std::ranges::sort(positions);
  if (auto found = known.find(positions); found != known.end())
    return found->second;

  int64_t longest = 0;
  for (unsigned chosen = 1; chosen < 1U << positions.size(); ++chosen) {
    if (!mayServe(positions, chosen))
      continue;
    std::vector<int> next = positions;
    for (size_t warp = 0; warp < next.size(); ++warp)
      next[warp] += chosen >> warp & 1;
    longest = std::max(longest, 1 + longestFrom(std::move(next)));
  }
  return known[positions] = longest;
}

bool Exhaustive::mayServe(const std::vector<int> &positions, unsigned chosen) const {
  for (size_t kind = 0; kind < problem.warpsPerCycle.size(); ++kind) {
    int waiting = 0;
    int served = 0;
    for (size_t warp = 0; warp < positions.size(); ++warp) {
      if (problem.instructions[positions[warp]] != kind)
        continue;
      ++waiting;
      served += chosen >> warp & 1;
    }
    if (served != std::min(waiting, problem.warpsPerCycle[kind]))
      return false;
  }
  return true;
}

} // namespace memcuda::warps
