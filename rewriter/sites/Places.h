// Objects as the source names them, to tell when two expressions name the same one.
#pragma once

#include "rewriter/sites/ProgramIndex.h"

namespace memcuda {

/// `expression` itself or, if `isPointee`, what that plain or smart pointer points to.
struct Place {
  const clang::Expr *expression = nullptr;
  bool isPointee = false;
};

Place placeOf(const clang::Expr &expression);
/// For what stands before `.` or `->`.
Place placeOfObject(const clang::Expr &object);

/// The pointer, array, container or other object from which the address `pointer` is computed. An
/// array or a container gives itself.
Place subjectOf(const clang::Expr &pointer);

/// Whether they are written alike, apart from parentheses, `this->` and the like.
bool samePlace(const ProgramIndex &index, Place left, Place right);

/// The outermost expression around `expression` that only adds parentheses or qualifiers, or
/// converts it to a base class.
const clang::Expr &withWrappers(const ProgramIndex &index, const clang::Expr &expression);

/// From the lvalue `object`, through its members and array elements, to the outermost of these that
/// the code around it selects.
const clang::Expr &selectedPart(const ProgramIndex &index, const clang::Expr &object);

/// The expression that takes the address of the lvalue `part`, or null if it is used otherwise.
const clang::Expr *addressTaken(const ProgramIndex &index, const clang::Expr &part);

} // namespace memcuda
