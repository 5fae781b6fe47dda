// Cross-references over the user's code, with template instantiations.
#pragma once

#include "pragmas/LaunchCheck.h"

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
  ProgramIndex(clang::ASTContext &context, const std::deque<LaunchDirective> &directives);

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
  llvm::ArrayRef<const clang::Stmt *> statementsOf(const LaunchDirective &directive) const;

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
  llvm::DenseMap<const clang::Stmt *, const clang::Stmt *> parents;
  /// Bodies and constructors' initialisers.
  llvm::DenseMap<const clang::Stmt *, const clang::FunctionDecl *> roots;
  llvm::DenseMap<const clang::Stmt *, const clang::ValueDecl *> initialized;
  std::vector<const clang::FunctionDecl *> functions;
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
