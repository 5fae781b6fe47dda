// Runs the real compiler on kernels that a test spells out, without the toolkit's headers.
#pragma once

#include "runtime/abi/KernelTable.h"

namespace memcuda::test {

/// The tables of the kernels in `source`, in order, as the runtime would decode them. `source` may
/// use the built-in variables, `min`, `max`, `size_t` and `float4`. Throws if it does not compile.
std::vector<abi::KernelTable> compileKernels(std::string_view source);

} // namespace memcuda::test
