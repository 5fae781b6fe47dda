// From a layout to a Spread.
#pragma once

#include "runtime/scheduling/spread/Layout.h"

namespace memcuda::scheduling {

/// The layout's turns, with each itinerary's spaced evenly. With `usesAllNodes`, the nodes take the
/// first ones in rotation.
std::vector<Layout::const_iterator> orderTurns(const Estimates &estimates, const Layout &layout);

/// Divides each node's part among its cores and GPUs.
Spread divideAmongDevices(const Estimates &estimates, const Layout &layout);

} // namespace memcuda::scheduling
