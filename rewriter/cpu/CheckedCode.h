// Copies of kernels that show each access to MEMCUDA_CHECK.
#pragma once

#include "runtime/abi/KernelTable.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/IR/Module.h"

namespace memcuda::cpu {

/// The module's operations have been lowered, and it still has its debug information.
class CheckedCode {
public:
  explicit CheckedCode(llvm::Module &module) : module(module) {}

  /// What it calls is copied too, except through a pointer.
  llvm::Function *versionOf(llvm::Function &function, llvm::ArrayRef<abi::Parameter> parameters);

private:
  struct Operand;

  llvm::Constant *describe(const Operand &operand);

  llvm::Module &module;
  llvm::DenseMap<llvm::Function *, llvm::Function *> versions;
  llvm::StringMap<llvm::Constant *> fileNames;
};

/// Every file pays for its checked kernels and few runs use them, so they are compiled in haste.
void leaveUnoptimised(llvm::Function &checkedKernel);

} // namespace memcuda::cpu
