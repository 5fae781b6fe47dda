// Draws a pipeline's graph in SVG, with each actor on its device.
#pragma once

#include "runtime/scheduling/Dataflow.h"

#include <iosfwd>

namespace memcuda::plan {

/// "gpu", "cpu" or "25% cpu".
std::string placeText(double cpuShare);

void drawFlow(std::ostream &out, const scheduling::Dataflow &flow, const scheduling::Shares &shares,
              const std::string &title);

} // namespace memcuda::plan
