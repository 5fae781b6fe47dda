// A kernel as its launch sees it: its symbol, and the pointers in its arguments.
#pragma once

#include "clang/AST/ExprCXX.h"

#include <string>
#include <vector>

namespace memcuda {

/// The fields that lead from an object to a part of it. The elements of an array are not told
/// apart, so a subscript is not a step.
using FieldPath = llvm::SmallVector<const clang::FieldDecl *, 2>;

struct KernelPointer {
  unsigned parameter = 0;
  /// Bytes from the start of that parameter.
  unsigned offset = 0;
  const clang::Expr *argument = nullptr;
  FieldPath path;
  /// How the user would name it in a clause.
  std::string spelling;
};

std::vector<KernelPointer> findKernelPointers(const clang::ASTContext &context,
                                              const clang::CUDAKernelCallExpr &launch);

/// The kernel's name in device code.
std::string kernelSymbol(const clang::FunctionDecl &kernel);

/// Source text for an expression, with macros expanded.
std::string printExpression(const clang::ASTContext &context, const clang::Expr &expression);

} // namespace memcuda
