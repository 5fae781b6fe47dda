// What memcuda-plan does with a pipeline: it shows each step of the partition, and the stages.
#pragma once

#include "tool/plan/Options.h"
#include "tool/plan/PipelineReader.h"

#include <iosfwd>

namespace memcuda::plan {

void comparePartitions(const JsonFile &file, const Options &options, std::ostream &out);

} // namespace memcuda::plan
