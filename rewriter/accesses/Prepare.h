#pragma once

#include "llvm/IR/Module.h"

namespace memcuda {

/// Brings device IR into the form that the analysis and the CPU code generator expect: helpers
/// inlined, locals in registers, loops in canonical form. It does not unroll, rotate or vectorise,
/// which would multiply the accesses. Recursive calls, and calls past a size budget, remain.
void prepareDeviceModule(llvm::Module &module);

} // namespace memcuda
