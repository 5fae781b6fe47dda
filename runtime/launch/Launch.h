// An annotated launch, from start to end.
#pragma once

#include "runtime/launch/Resident.h"

namespace memcuda {

/// For a task that takes an ordinary launch's route. Its errors do not yet name the site.
void launchAndWait(const abi::Clauses &clauses, const KernelCall &call, SiteRecord &site,
                   Hints hints);

/// `function` and `arguments` are what `cudaLaunchKernel` takes. Throws memcuda::Error.
void launchAnnotated(const abi::Clauses &clauses, const void *function, const Shape &shape,
                     void **arguments);

} // namespace memcuda
