// Small questions about expressions, which hide the many ways to write one thing.
#pragma once

#include "clang/AST/ExprCXX.h"

namespace memcuda {

/// Skips what changes neither the value nor the object.
const clang::Expr *unwrap(const clang::Expr *expression);

/// The variable or static member that `expression` names, or null.
const clang::VarDecl *variableNamedBy(const clang::Expr &expression);

/// The pointer that `expression` dereferences with `*` or `[]`, or null.
const clang::Expr *dereferencedBy(const clang::Expr &expression);

/// Whether it is declared `__device__`, `__constant__` or `__managed__`.
bool isDeviceVariable(const clang::VarDecl &variable);

/// An instantiation has a parameter for each element of a pack, but the text has only the pack.
bool isPackElement(const clang::ValueDecl &variable);

/// Whether it is declared `__device__`, with or without `__host__`.
bool isDeviceLambda(const clang::LambdaExpr &lambda);

} // namespace memcuda
