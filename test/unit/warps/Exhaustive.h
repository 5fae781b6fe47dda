// The longest schedule by trying every choice, straight from the model. It shares no code with the
// estimates.
#pragma once

#include "runtime/scheduling/Warps.h"

#include <map>

namespace memcuda::warps {

class Exhaustive {
public:
  explicit Exhaustive(scheduling::WarpProblem problem) : problem(std::move(problem)) {}

  int64_t longest() { return longestFrom(std::vector<int>(problem.warps, 0)); }

  /// The cycles that can remain after each state that `longest` has come through. A state lists the
  /// next instruction of each unfinished warp, in ascending order.
  const std::map<std::vector<int>, int64_t> &states() const { return known; }

private:
  int64_t longestFrom(std::vector<int> positions);
  bool mayServe(const std::vector<int> &positions, unsigned chosen) const;

  scheduling::WarpProblem problem;
  std::map<std::vector<int>, int64_t> known;
};

} // namespace memcuda::warps
