// The kinds of operation that a kernel's profile counts. Objects hold their numbers, so a new kind
// goes last.
#pragma once

#include <cstddef>
#include <cstdint>

namespace memcuda::abi {

enum class Operation : uint8_t {
  /// Arithmetic and branches that neighbouring threads have in common, or nearly. Inside a loop,
  /// optimisers remove most of it.
  Index,
  LoopIndex,
  Integer,
  Float,
  Double,
  /// By a variable.
  IntegerDivision,
  /// Square roots and the fast intrinsics too.
  FloatDivision,
  DoubleDivision,
  /// Exponentials, logarithms and trigonometry.
  FloatFunction,
  DoubleFunction,
  /// A branch on which neighbouring threads may disagree for their data.
  DivergentBranch,

  // Accesses, in words of 4 bytes. Neighbouring threads touch:
  UniformAccess,     ///< The same place, in any memory.
  ConsecutiveAccess, ///< Adjacent global memory.
  InterleavedAccess, ///< Global memory a few words apart.
  StridedAccess,     ///< Global memory far apart.
  IndirectAccess,    ///< Global memory wherever their data says.
  SharedAccess,      ///< Adjacent shared memory, or their local arrays.
  ScatteredAccess,   ///< Any other shared, local or constant memory.

  SharedAtomic,
  GlobalAtomic,
  /// On one place in global memory for the whole warp.
  UniformAtomic,
  Barrier,
  WarpOperation,
  /// No operation, but a cycle that an iteration waits for the one before it.
  ChainCycle,
};

inline constexpr size_t operationKinds = static_cast<size_t>(Operation::ChainCycle) + 1;

} // namespace memcuda::abi
