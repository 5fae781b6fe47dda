// Names for a pointer's owners that generated code can use at a given place.
#pragma once

#include "rewriter/sites/Origins.h"

namespace memcuda {

struct OwnerName {
  NamedOwner owner;
  /// It is a plain variable, so the name is valid in every instantiation of a template.
  bool isVariable = false;

  bool operator==(const OwnerName &) const = default;
};

/// The owners that can be named just before `operand` is evaluated: they are alive, in scope, not
/// hidden, accessible, already captured by the lambdas around it, and free of side effects.
std::vector<OwnerName> nameOwners(const ProgramIndex &index, const Origins &origins,
                                  const clang::Expr &operand);

} // namespace memcuda
