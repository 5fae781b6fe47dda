// Where the lvalues and pointers of one function lead.
#pragma once

#include "rewriter/residency/Effects.h"

namespace memcuda::unasked {

class Places {
public:
  Places(EffectAnalysis &analysis, const clang::FunctionDecl &function)
      : analysis(analysis), function(function) {}

  Place ofLvalue(const clang::Expr &lvalue);
  /// For a pointer or an iterator.
  Place ofPointee(const clang::Expr &pointer);
  Place of(const Touch &touch);

  /// Whether a launch may be given a local variable that is not on the launching thread's stack,
  /// because the host compiler builds it in the caller's object.
  bool mayBeResult(const clang::VarDecl &local) const;

  /// Whether it is the hidden `*iterator` of a loop over a range that is announced as a whole.
  bool isRangeElement(const clang::Expr &expression) const;

  /// The hidden iterators of those loops.
  llvm::DenseSet<const clang::VarDecl *> rangeIterators;
  /// In a default member initialiser, `this` is another object.
  bool hasOtherThis = false;

private:
  Place ofVariable(const clang::VarDecl &variable, const clang::Expr &name);
  Place ofElements(const clang::Expr &container, bool throughPointer);
  Place ofResult(const clang::Expr &expression);
  Place throughVariable(const clang::VarDecl &variable);
  bool isOwn(const clang::VarDecl &variable) const;

  EffectAnalysis &analysis;
  const clang::FunctionDecl &function;
  llvm::DenseMap<const clang::VarDecl *, Place> targets;
};

/// Either of two places.
Place join(const Place &left, const Place &right);

/// The call, with the function that really runs. Nothing if that is not known.
std::optional<Call> resolveCall(const clang::Stmt &statement);

/// What `call` gives for a parameter, numbered as in a Place. It has no operand if there is none.
Touch operandFor(const Call &call, unsigned parameter);

} // namespace memcuda::unasked
