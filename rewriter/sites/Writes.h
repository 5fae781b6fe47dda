// Finds everything that can change a pointer.
#pragma once

#include "rewriter/sites/KernelPointers.h"
#include "rewriter/sites/ProgramIndex.h"

namespace memcuda {

struct Writes {
  /// The pointer gets the one at `path` in the value of `source`.
  struct Copy {
    const clang::Expr *source = nullptr;
    FieldPath path;
  };

  std::vector<Copy> copies;
  /// Calls of library functions that are given its address and store a new block there.
  std::vector<Call> allocations;
  /// Code that was not understood can change it too.
  bool escapes = false;
};

/// The writes of the pointer at `path` in a variable, or in a field of any object. Initialisers
/// are not included, nor is arithmetic, which keeps a pointer in its allocation.
Writes findWrites(const ProgramIndex &index, const clang::ValueDecl &holder,
                  llvm::ArrayRef<const clang::FieldDecl *> path);

} // namespace memcuda
