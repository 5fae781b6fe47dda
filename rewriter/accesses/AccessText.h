// A kernel's accesses in words and C expressions.
#pragma once

#include "rewriter/accesses/DeviceModule.h"
#include "runtime/abi/KernelTable.h"

namespace memcuda {

/// For instance "surely writes y[blockIdx.x * blockDim.x + threadIdx.x] if … < n". Casts are left
/// out, `?` is a value that cannot be known, and `k1` counts the iterations of a loop.
std::string accessText(const abi::KernelTable &table, const std::vector<ArgumentField> &fields,
                       llvm::ArrayRef<const llvm::GlobalVariable *> variables,
                       const abi::Access &access);

std::string variableName(const llvm::GlobalVariable &variable);

} // namespace memcuda
