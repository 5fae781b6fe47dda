// Finds the calls of `memcpy`, `std::fill` and their kin that must act where the data is.
#pragma once

#include "rewriter/sites/Residency.h"

namespace memcuda {

/// Those in the statements of the `data` directives among `directives`. Reports any that cannot be
/// rewritten.
std::vector<KeptCall> findKeptCalls(const ProgramIndex &index,
                                    llvm::ArrayRef<TracedDirective> directives);

} // namespace memcuda
