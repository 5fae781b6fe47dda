// Cross-references over the user's code, with template instantiations.
#pragma once

#include "pragmas/DirectiveReader.h"
#include "pragmas/LaunchCheck.h"
#include "pragmas/ResidencyCheck.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"

#include <deque>

namespace memcuda {

/// A call of a function or a constructor, with its arguments lined up with the parameters.
struct Call {
  const clang::Expr *expression = nullptr;
  const clang::FunctionDecl *callee = nullptr;
  /// For a member function: the object, or a pointer to it.
  const clang::Expr *object = nullptr;
  llvm::ArrayRef<const clang::Expr *> arguments;

  const clang::Expr *argumentFor(const clang::ParmVarDecl &parameter) const {
    unsigned position = parameter.getFunctionScopeIndex();
    return position < arguments.size() ? arguments[position] : nullptr;
  }
};

/// Returns nothing for other statements, and for calls through pointers.
std::optional<Call> asCall(const clang::Stmt &statement);

/// System headers are left out unless they hold directives.
class ProgramIndex {
public:
  ProgramIndex(clang::ASTContext &context, const DirectiveReader &directives);

  clang::ASTContext &context() const { return astContext; }

  const clang::Stmt *parentOf(const clang::Stmt &statement) const {
    return parents.lookup(&statement);
  }
  /// The innermost function or lambda around `statement`, or null.
  const clang::FunctionDecl *functionOf(const clang::Stmt &statement) const;
  /// The same for a place that may have no statement, because Clang rejected it.
  const clang::FunctionDecl *functionAt(clang::SourceLocation location) const;

  /// Whether a call of `function` runs code that is indexed here, and no overrider.
  bool knowsCodeOf(const clang::FunctionDecl &function) const;

  /// The statements that Clang made of a directive: one for its text, and one per instantiation.
  llvm::ArrayRef<const clang::Stmt *> statementsOf(const Directive &directive) const;
  /// The variables outside functions, and the fields, that have initialisers.
  llvm::ArrayRef<const clang::ValueDecl *> nonLocals() const { return initializedNonLocals; }

  /// Returns nothing for a statement of the user's own.
  std::optional<ResidencyStatement> asResidency(const clang::Stmt &statement) const {
    return memcuda::asResidency(statement, directives.residency());
  }
  /// The kernel call, if `statement` is an annotated launch together with its injected operands.
  const clang::Expr *annotatedCall(const clang::Stmt &statement) const;
  /// The user's code directly inside `statement`, without the operands of directives and of
  /// `sizeof`. For a lambda: the initialisers in its list, and each instantiation of its body.
  llvm::SmallVector<const clang::Stmt *> evaluatedParts(const clang::Stmt &statement) const;
  /// In an instantiation, Clang's own range for `new T[n]` may end at the keyword.
  clang::SourceRange writtenRange(const clang::CXXNewExpr &allocation) const;
  bool encloses(const clang::Stmt &outer, const clang::Stmt &inner) const;
  /// Whether `inner` is inside `outer`, or in a function that is seen to be called from there.
  bool mayRunWithin(const clang::Stmt &outer, const clang::Stmt &inner) const;

  /// Where a variable, a field or a function is named.
  llvm::ArrayRef<const clang::Expr *> usesOf(const clang::ValueDecl &declaration) const;
  /// What constructors and initialiser lists give to a field.
  llvm::ArrayRef<const clang::Expr *> initializersOf(const clang::FieldDecl &field) const;
  llvm::ArrayRef<const clang::Expr *> resultsOf(const clang::FunctionDecl &function) const;
  llvm::ArrayRef<Call> callsOf(const clang::FunctionDecl &function) const;
  /// The variable or field that `expression` is the whole initialiser of, or null.
  const clang::ValueDecl *initializedBy(const clang::Stmt &expression) const {
    return initialized.lookup(&expression);
  }

private:
  class Builder;
  template <class Element>
  using ByDeclaration = llvm::DenseMap<const clang::Decl *, llvm::SmallVector<Element, 2>>;

  clang::ASTContext &astContext;
  const DirectiveReader &directives;
  std::vector<const clang::ValueDecl *> initializedNonLocals;
  llvm::DenseMap<const clang::Stmt *, const clang::Stmt *> parents;
  /// Bodies and constructors' initialisers.
  llvm::DenseMap<const clang::Stmt *, const clang::FunctionDecl *> roots;
  llvm::DenseMap<const clang::Stmt *, const clang::ValueDecl *> initialized;
  std::vector<const clang::FunctionDecl *> functions;
  llvm::DenseMap<clang::SourceLocation, clang::SourceLocation> newEnds;
  llvm::DenseMap<clang::SourceLocation, llvm::SmallVector<const clang::Stmt *, 2>> statements;
  ByDeclaration<const clang::Expr *> uses;
  ByDeclaration<const clang::Expr *> initializers;
  ByDeclaration<const clang::Expr *> results;
  ByDeclaration<Call> calls;
};

/// The expressions that an initialiser list gives to the fields of its class, but not its bases.
llvm::SmallVector<std::pair<const clang::FieldDecl *, const clang::Expr *>>
fieldInitializers(const clang::InitListExpr &list);

} // namespace memcuda
