// Reads plan files. docs/scheduling.md has the format.
#pragma once

#include "runtime/scheduling/PlanFile.h"

namespace memcuda::plan {

struct Plan {
  /// Its tasks keep the file's order, except that each comes after its predecessors.
  scheduling::Problem problem;
  scheduling::Names names;
  std::optional<scheduling::Schedule> recorded;
};

/// Throws InputError at the first mistake.
Plan readPlan(const std::string &fileName, std::string text);

} // namespace memcuda::plan
