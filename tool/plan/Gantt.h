// Draws a schedule: a band for each processor, with a row for each unit, and one for each link.
#pragma once

#include "tool/plan/PlanReader.h"

#include <iosfwd>

namespace memcuda::plan {

struct ChartStyle {
  std::string title;
  /// Marked by a dashed line.
  double lowerBound = 0;
  /// In pixels.
  int width = 0;
};

/// In SVG. The schedule need not be valid: a band gets further rows for what does not fit.
void drawGantt(std::ostream &out, const Plan &plan, const scheduling::Schedule &schedule,
               const ChartStyle &style);

} // namespace memcuda::plan
