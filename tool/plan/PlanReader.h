// Reads plan files. docs/scheduling.md has the format.
#pragma once

#include "runtime/scheduling/PlanFile.h"
#include "tool/plan/Fields.h"

namespace memcuda::plan {

struct Plan {
  /// Its tasks keep the file's order, except that each comes after its predecessors.
  scheduling::Problem problem;
  scheduling::Names names;
  std::optional<scheduling::Schedule> recorded;
};

/// These throw InputError at the first mistake.
void checkVersion(const Field &plan);
Plan readPlan(const JsonFile &file);

} // namespace memcuda::plan
