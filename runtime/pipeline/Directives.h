// `pipeline` and `stage`, as a launch sees them.
#pragma once

#include "runtime/launch/Clauses.h"
#include "runtime/support/Sites.h"

namespace memcuda::pipeline {

/// Whether it is an actor whose pipeline runs it later.
bool takes(const abi::Clauses &clauses);
void launch(const abi::Clauses &clauses, KernelCall call, SiteRecord &site);

} // namespace memcuda::pipeline
