// Computes, beside a function's addresses, the pointer that each one descends from.
#pragma once

#include "runtime/abi/KernelTable.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/IR/IRBuilder.h"

namespace memcuda::cpu {

class Provenance {
public:
  /// `parameters` is empty unless the function is a kernel.
  Provenance(llvm::Function &function, llvm::ArrayRef<abi::Parameter> parameters)
      : function(function), parameters(parameters) {}

  /// An abi::provenance value, which is available wherever `address` is.
  llvm::Value *of(llvm::Value *address);

private:
  llvm::Value *compute(llvm::Value *value);
  llvm::Value *ofLoad(llvm::LoadInst &load);
  llvm::Value *unknown(llvm::Value *value);
  llvm::Value *number(uint64_t value) const;

  llvm::Function &function;
  llvm::ArrayRef<abi::Parameter> parameters;
  llvm::DenseMap<llvm::Value *, llvm::Value *> known;
};

/// Whether `address` can only lead to locals, struct parameters, shared memory or variables.
bool isOwnMemory(const llvm::Value *address);

} // namespace memcuda::cpu
