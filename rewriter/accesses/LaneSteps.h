// How a value changes from a thread to its neighbour along x. It is what usually holds: a clamp or
// a remainder is taken not to bite.
#pragma once

#include "llvm/ADT/DenseMap.h"
#include "llvm/IR/Function.h"

namespace memcuda {

struct LaneStep {
  /// From the most regular to the least.
  enum class Kind : uint8_t { Constant, Variable, Irregular };

  Kind kind = Kind::Constant;
  /// For a constant step.
  int64_t size = 0;

  bool isUniform() const { return kind == Kind::Constant && size == 0; }
  bool isIrregular() const { return kind == Kind::Irregular; }
  bool operator==(const LaneStep &) const = default;
};

class LaneSteps {
public:
  explicit LaneSteps(const llvm::Function &kernel);

  LaneStep of(const llvm::Value *value) const { return steps.lookup(value); }
  /// Whether neighbours may leave `block` in different ways for their data.
  bool diverges(const llvm::BasicBlock &block) const;

private:
  LaneStep compute(const llvm::Instruction &instruction) const;
  LaneStep ofCall(const llvm::CallBase &call) const;
  LaneStep ofElement(const llvm::Instruction &element) const;
  LaneStep ofOperands(const llvm::Instruction &instruction) const;

  llvm::DenseMap<const llvm::Value *, LaneStep> steps;
};

/// Whether `address` is in one of the thread's own arrays.
bool isLocal(const llvm::Value *address);

} // namespace memcuda
