// Runs a Spread event by event, with none of the code that predicts its period.
#pragma once

#include "runtime/scheduling/Spread.h"

namespace memcuda::scheduling {

/// The seconds from one iteration to the next, after a warm-up. It keeps to the copies and the
/// depth of `staging`, and leaves out the dispatchers.
double simulatePeriod(const Dataflow &flow, const Cluster &cluster, const Spread &spread,
                      const Staging &staging);

} // namespace memcuda::scheduling
