// All that is particular to the host's instruction set.
#pragma once

#include "llvm/Target/TargetMachine.h"

#include <memory>

namespace memcuda::cpu {

/// Generates position-independent code for the oldest processors that memcuda supports.
std::unique_ptr<llvm::TargetMachine> createHostMachine();

} // namespace memcuda::cpu
