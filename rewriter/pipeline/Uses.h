// What the code around an lvalue does with it.
#pragma once

#include "rewriter/sites/ProgramIndex.h"

namespace memcuda::pipelines {

struct Use {
  /// From the most harmless.
  enum Kind {
    Read,
    Write,
    /// A reference or a lambda's capture refers to it.
    Bound,
    /// Its address goes where it is not followed.
    Escape,
  };

  Kind kind;
  /// Only its address is handed to a call, which is taken not to keep that.
  bool isLent = false;
};

/// A member or an array's element counts as a use of the whole.
Use useOf(const ProgramIndex &index, const clang::Expr &lvalue);
Use useOfAddress(const ProgramIndex &index, const clang::Expr &address);

/// The call that has `value` as its object or an argument.
std::optional<Call> callTaking(const ProgramIndex &index, const clang::Expr &value);

/// Whether a function that is given `lvalue` or its address might store that address.
bool mayBeKept(const ProgramIndex &index, const clang::Expr &lvalue);

/// The outermost expression that only converts `pointer`, or adds to it.
const clang::Expr &derivedPointer(const ProgramIndex &index, const clang::Expr &pointer);

/// Whether it asks a container or a smart pointer for its size or its elements, and changes
/// neither.
bool isAccessor(const Call &call);

bool isString(clang::QualType type);

/// Calls `visit` with `statement` and all that is inside it.
void forEachPart(const clang::Stmt *statement, llvm::function_ref<void(const clang::Stmt &)> visit);

} // namespace memcuda::pipelines
