// Reads the files that describe a cluster. docs/scheduling.md has the format.
#pragma once

#include "runtime/scheduling/Spread.h"
#include "tool/plan/JsonFile.h"

namespace memcuda::plan {

/// What the file leaves out is as on the machine of `flow`. Throws InputError at the first mistake.
std::vector<scheduling::ClusterNode> readCluster(const JsonFile &file,
                                                 const scheduling::Dataflow &flow);

} // namespace memcuda::plan
