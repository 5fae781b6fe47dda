// Reads the plan files that hold a pipeline. docs/scheduling.md has the format.
#pragma once

#include "runtime/scheduling/PlanFile.h"
#include "tool/plan/JsonFile.h"

namespace memcuda::plan {

struct PipelinePlan {
  scheduling::Dataflow flow;
  std::optional<scheduling::PipelineRun> recorded;
};

bool describesPipeline(const JsonFile &file);

/// Throws InputError at the first mistake.
PipelinePlan readPipeline(const JsonFile &file);

} // namespace memcuda::plan
