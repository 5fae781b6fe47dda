// Where a pointer can come from. The order of statements is ignored.
#pragma once

#include "rewriter/sites/HostFacts.h"
#include "rewriter/sites/KernelPointers.h"
#include "rewriter/sites/ProgramIndex.h"

#include <set>

namespace memcuda {

/// An object that holds the bytes, itself or as a container.
struct OwnerOrigin {
  /// It is at `path` in this variable or, if that is null, in `*this`.
  const clang::VarDecl *variable = nullptr;
  FieldPath path;
};

/// A container that only an expression names, such as `rows[i]`.
struct ComputedOwner {
  /// The container, or a pointer to it.
  const clang::Expr *expression = nullptr;
};

struct HeapOrigin {
  const clang::Expr *expression = nullptr;
  HeapSource source;
};

/// The pointer is at `path` in a parameter or, if `isAddress`, points into what it refers to.
struct ParameterOrigin {
  const clang::ParmVarDecl *parameter = nullptr;
  FieldPath path;
  bool isAddress = false;
};

/// Null, device and managed pointers leave no trace here. The lists may have too many entries;
/// they have too few only if `unknown` or `open` says so.
struct Origins {
  std::vector<OwnerOrigin> owners;
  std::vector<ComputedOwner> computedOwners;
  std::vector<HeapOrigin> heap;
  /// What the callers pass for these is included in the other lists.
  std::vector<ParameterOrigin> parameters;
  /// Some value was not understood.
  bool unknown = false;
  /// Other translation units can supply further values.
  bool open = false;

  /// The variables, fields and allocations on the way. Pointers that share one may be equal.
  std::set<std::pair<const void *, const clang::FieldDecl *>> waypoints;

  bool hasOwners() const { return !owners.empty() || !computedOwners.empty(); }
  bool meets(const Origins &other) const;
};

/// For the pointer at `path` in the value of `expression`.
Origins traceValue(const ProgramIndex &index, const clang::Expr &expression,
                   llvm::ArrayRef<const clang::FieldDecl *> path);
/// For the address of the lvalue `expression`.
Origins traceAddress(const ProgramIndex &index, const clang::Expr &expression);
/// For the elements of a pointer, an array or a container.
Origins traceElements(const ProgramIndex &index, const clang::Expr &expression);

} // namespace memcuda
