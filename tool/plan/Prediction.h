// The mode of memcuda-plan that predicts a pipeline's throughput on a cluster.
#pragma once

#include "tool/plan/Options.h"

#include <iosfwd>

namespace memcuda::plan {

bool asksForPrediction(Arguments arguments);
std::string_view predictionHelp();
void runPrediction(Arguments arguments, std::ostream &out);

} // namespace memcuda::plan
