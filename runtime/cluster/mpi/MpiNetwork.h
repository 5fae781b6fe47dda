#pragma once

#include "runtime/cluster/Network.h"

namespace memcuda::cluster {

/// Starts MPI, and waits for the other ranks to. The result is never destroyed.
Network &startMpi();

} // namespace memcuda::cluster
