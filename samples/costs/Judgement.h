// How far the runtime's model is from measurements.
#pragma once

#include "samples/costs/Measurements.h"

namespace costs {

/// Tables in Markdown, for the held-out trials or the others.
void judge(const Measurements &measurements, bool heldOut, std::ostream &out);

} // namespace costs
