// Follows a kernel's pointer arguments through its code: which of them each value may derive from,
// and what the kernel learns about their addresses.
#pragma once

#include "rewriter/accesses/DeviceModule.h"
#include "runtime/abi/KernelTable.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SparseBitVector.h"
#include "llvm/IR/Instructions.h"

namespace memcuda {

/// What an address may point into. Pointers are numbered as in the kernel's table.
struct Origin {
  /// The memory of these arguments.
  llvm::SparseBitVector<> pointers;
  /// Wherever a pointer leads that was loaded from the memory of these arguments.
  llvm::SparseBitVector<> loadedFrom;
  /// Locals, shared memory, variables and struct parameters.
  llvm::SmallSetVector<const llvm::Value *, 2> objects;
  /// Wherever a pointer leads that did not come from an argument.
  bool foreign = false;

  /// Returns whether it grew.
  bool add(const Origin &other);
};

class Origins {
public:
  /// Fills in `table.pointers`. `table.parameters` must be there.
  Origins(const DeviceKernel &kernel, abi::KernelTable &table);

  /// For a pointer, or an integer that holds an address.
  Origin of(const llvm::Value *value) const;
  /// For an address that is accessed. One whose trail is lost may lead to any argument's memory.
  Origin targetOf(const llvm::Value *address) const;
  /// All that a function could reach from `address`, through pointers stored behind it too.
  Origin reachableFrom(const llvm::Value *address) const;

private:
  void findPointers();
  void addPointer(unsigned parameter, unsigned offset, const std::string &name);
  Origin loadedThrough(const llvm::Value *address, std::optional<uint64_t> bytes) const;
  Origin bitsOf(const llvm::Value *value) const;
  Origin resultOf(const llvm::Instruction &instruction) const;
  bool propagateStores(const llvm::Instruction &instruction);
  bool store(const llvm::Value *address, const Origin &value, const llvm::Instruction &at);

  void observe(const llvm::Instruction &instruction);
  bool observeInteger(const llvm::Instruction &instruction);
  void relate(const Origin &a, const Origin &b);
  void escape(const Origin &value, const llvm::Instruction &at);

  const DeviceKernel &kernel;
  abi::KernelTable &table;
  llvm::SparseBitVector<> reachPointers;
  llvm::DenseMap<const llvm::Value *, Origin> origins;
  /// What was stored in each local or shared object.
  llvm::DenseMap<const llvm::Value *, Origin> contents;
};

/// Whether `object` is private to a thread or a block.
bool isScratch(const llvm::Value *object);

/// Whether the callee's accesses are known from its declaration alone.
bool isLibraryCall(const llvm::CallBase &call);

} // namespace memcuda
