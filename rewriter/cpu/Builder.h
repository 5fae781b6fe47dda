// Emits host code for operations whose meaning the GPU defines.
#pragma once

#include "runtime/cpu/Support.h"

#include "llvm/IR/IRBuilder.h"

namespace memcuda::cpu {

using abi::Rounding;

enum class Sign : uint8_t { Signed, Unsigned };

/// Inserts before one instruction, which it can then replace.
class Builder : public llvm::IRBuilder<> {
public:
  explicit Builder(llvm::Instruction &original) : IRBuilder(&original), original(original) {}

  /// Erases the original, and gives `value` to its users if it has any.
  void replaceOriginal(llvm::Value *value);

  /// Calls a C function, which may touch memory only if it is given a pointer.
  llvm::CallInst *callLibrary(const llvm::Twine &name, llvm::Type *result,
                              llvm::ArrayRef<llvm::Value *> arguments);

  /// Ends the launch with an error at the original's line in the user's code.
  llvm::CallInst *fail(llvm::StringRef what);

  /// The register that PTX calls `%name`, or null if the CPU has nothing like it.
  llvm::Value *specialRegister(llvm::StringRef name);

  /// A shift whose amount is clamped to the width.
  llvm::Value *shift(llvm::Instruction::BinaryOps opcode, llvm::Value *value, llvm::Value *amount);

  /// A division or remainder that never traps.
  llvm::Value *divide(llvm::Instruction::BinaryOps opcode, llvm::Value *dividend,
                      llvm::Value *divisor);

  /// The upper half of the full product.
  llvm::Value *multiplyHigh(llvm::Value *a, llvm::Value *b, Sign sign);

  /// Picks four of the eight bytes of `low` and `high`, as PTX's `prmt` does.
  llvm::Value *permuteBytes(llvm::Value *low, llvm::Value *high, llvm::Value *selector);

  /// The atomic that PTX calls `operation`, giving the old value. Null if there is no such thing.
  llvm::Value *atomic(llvm::StringRef operation, Sign sign, llvm::Value *address,
                      llvm::ArrayRef<llvm::Value *> operands);

  llvm::Value *reciprocal(llvm::Value *value);

  /// Clamps to [0, 1]. NaN gives 0.
  llvm::Value *saturate(llvm::Value *value);

  llvm::Value *compute(abi::RoundedOperation operation, Rounding rounding,
                       llvm::ArrayRef<llvm::Value *> operands);

  /// Rounds to a whole number of the same type.
  llvm::Value *roundToIntegral(llvm::Value *value, Rounding rounding);

  /// Truncates and saturates.
  llvm::Value *toInteger(llvm::Value *value, llvm::Type *type, Sign sign);

  /// Converts an integer or another floating-point type. `sign` matters only for integers.
  llvm::Value *toFloat(llvm::Value *value, llvm::Type *type, Rounding rounding,
                       Sign sign = Sign::Signed);

private:
  llvm::Value *toBfloat(llvm::Value *value);

  llvm::Instruction &original;
};

} // namespace memcuda::cpu
