// An annotated launch, from start to end.
#pragma once

#include "runtime/launch/Clauses.h"

namespace memcuda {

/// `function` and `arguments` are what `cudaLaunchKernel` takes. Throws memcuda::Error.
void launchAnnotated(const abi::Clauses &clauses, const void *function, const Shape &shape,
                     void **arguments);

} // namespace memcuda
