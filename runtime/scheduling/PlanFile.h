// Writes the plan files that memcuda-plan reads. docs/scheduling.md has the format.
#pragma once

#include "runtime/scheduling/Dataflow.h"

#include <string>

namespace memcuda::scheduling {

inline constexpr int planFileVersion = 1;

/// By index. In the file, missing names are made up, and repeated ones are numbered.
struct Names {
  std::vector<std::string> tasks;
  std::vector<std::string> data;
  std::vector<std::string> processors;
  std::vector<std::string> memories;
};

/// `recorded` is what a run measured. It places every task, and need not fit the problem's costs.
std::string planFileText(const Problem &problem, const Names &names,
                         const std::optional<Schedule> &recorded = std::nullopt);

/// What a pipeline's run used, and its seconds from one iteration to the next.
struct PipelineRun {
  Shares shares;
  double period = 0;
};

std::string planFileText(const Dataflow &flow, const std::optional<PipelineRun> &recorded);

} // namespace memcuda::scheduling
