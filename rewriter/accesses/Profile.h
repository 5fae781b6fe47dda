// The static features of a kernel from which the runtime predicts its times.
#pragma once

#include "rewriter/accesses/Touches.h"
#include "rewriter/accesses/Translator.h"

namespace memcuda {

/// `loops` are the table's, as the translator described them. The CPU's code is left to the caller.
abi::Profile profileKernel(const llvm::Function &kernel, const std::vector<Touch> &touches,
                           Translator &translator, const std::vector<abi::Loop> &loops,
                           const std::vector<abi::Pointer> &pointers);

} // namespace memcuda
