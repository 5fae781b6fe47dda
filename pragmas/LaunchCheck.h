// Checks a directive against what Clang made of its statement.
#pragma once

#include "pragmas/Directive.h"

#include "clang/AST/ExprCXX.h"

#include <optional>

namespace memcuda {

/// The operands of a comma operator, which DirectiveReader may have injected.
struct CommaOperands {
  const clang::Expr *left = nullptr;
  const clang::Expr *right = nullptr;
  clang::SourceLocation comma;
};

std::optional<CommaOperands> splitAtComma(const clang::Stmt &statement);

/// An annotated launch in one template instantiation, in a template's own text, or outside both.
struct CheckedLaunch {
  const clang::CUDAKernelCallExpr *call = nullptr;
  /// The base of each of the directive's sections.
  std::vector<const clang::Expr *> bases;
};

/// `statement` is the injected comma of `directive`, inside `function`. Returns nothing after an
/// error, whether Clang reported it or this function.
std::optional<CheckedLaunch> checkLaunch(const LaunchDirective &directive,
                                         const CommaOperands &statement,
                                         const clang::FunctionDecl &function);

/// Checks the operands that were injected for `sections`, and returns the base of each section.
/// Returns nothing after an error, likewise.
std::optional<std::vector<const clang::Expr *>> checkSections(llvm::ArrayRef<Section> sections,
                                                              const clang::Expr &injected,
                                                              const clang::FunctionDecl &function);

/// Reports an error about `function`'s text, and names the instantiation if it is one.
void reportErrorIn(const clang::FunctionDecl &function, clang::SourceLocation location,
                   const llvm::Twine &message);

/// Whether `function`, or one around it, runs only on the GPU.
bool isDeviceCode(const clang::FunctionDecl &function);

/// Returns false, after an error, if `function` is device code. `name` is the directive's.
bool checkHostCode(const Directive &directive, llvm::StringRef name,
                   const clang::FunctionDecl &function);

/// A public member function of the class `type` or of its bases.
const clang::CXXMethodDecl *findMethod(clang::QualType type, llvm::StringRef name);

/// The element type of a class with `size()` and a `data()` that returns a pointer, or null.
clang::QualType containerElement(clang::QualType type);

} // namespace memcuda
