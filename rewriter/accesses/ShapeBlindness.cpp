// Integers and addresses become polynomials in which, for each axis,
//
//   threadIdx = position - blockIdx * blockDim   and   gridDim * blockDim = threads.
//
// `position` and `threads` are the same under every shape. So is a value from whose polynomial the
// other three have cancelled. Any other value may only take part in further polynomials.
#include "rewriter/accesses/ShapeBlindness.h"

#include "rewriter/accesses/Touches.h"
#include "rewriter/accesses/UserLine.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Support/Regex.h"

#include <map>

using namespace llvm;

namespace memcuda {
namespace {

enum class Builtin : uint8_t { BlockIndex, BlockSize, GridSize, Position, Threads };
constexpr unsigned axes = 3;

/// Those of the built-in quantities come first. The others stand for values that every shape
/// shares.
using Symbol = uint32_t;
constexpr Symbol symbolOf(Builtin builtin, unsigned axis) {
  return static_cast<Symbol>(builtin) * axes + axis;
}
constexpr Symbol firstBlindSymbol = symbolOf(Builtin::Position, 0);
constexpr Symbol firstValueSymbol = symbolOf(Builtin::Threads, axes);

/// Sorted factors.
using Monomial = SmallVector<Symbol, 4>;
/// Modulo two to the power of its value's width.
using Polynomial = std::map<Monomial, uint64_t>;

Polynomial constant(uint64_t number) { return {{Monomial(), number}}; }

Polynomial sum(Polynomial left, const Polynomial &right) {
  for (const auto &[monomial, coefficient] : right)
    left[monomial] += coefficient;
  return left;
}

Monomial product(Monomial left, const Monomial &right) {
  append_range(left, right);
  for (unsigned axis = 0; axis < axes; ++axis) {
    Symbol *grid = find(left, symbolOf(Builtin::GridSize, axis));
    Symbol *block = find(left, symbolOf(Builtin::BlockSize, axis));
    if (grid != left.end() && block != left.end()) {
      *grid = symbolOf(Builtin::Threads, axis);
      left.erase(block);
    }
  }
  sort(left);
  return left;
}

Polynomial product(const Polynomial &left, const Polynomial &right) {
  Polynomial result;
  for (const auto &[first, factor] : left)
    for (const auto &[second, coefficient] : right)
      result[product(first, second)] += factor * coefficient;
  return result;
}

Polynomial startOfBlock(unsigned axis) {
  return {{{symbolOf(Builtin::BlockIndex, axis), symbolOf(Builtin::BlockSize, axis)}, 1}};
}

Polynomial single(Symbol symbol) { return {{Monomial{symbol}, 1}}; }

std::optional<Polynomial> builtinPolynomial(StringRef callee) {
  static const Regex pattern(R"(^llvm\.nvvm\.read\.ptx\.sreg\.(n?tid|n?ctaid)\.([xyz])$)");
  SmallVector<StringRef> parts;
  if (!pattern.match(callee, &parts))
    return std::nullopt;
  unsigned axis = parts[2].front() - 'x';
  if (parts[1] == "tid")
    return sum(single(symbolOf(Builtin::Position, axis)),
               product(constant(-1), startOfBlock(axis)));
  if (parts[1] == "ctaid")
    return single(symbolOf(Builtin::BlockIndex, axis));
  return single(symbolOf(parts[1] == "ntid" ? Builtin::BlockSize : Builtin::GridSize, axis));
}

StringRef calleeName(const Instruction &instruction) {
  const auto *call = dyn_cast<CallBase>(&instruction);
  return call && call->getCalledFunction() ? call->getCalledFunction()->getName() : "";
}

bool isSharedMemory(const Value *value) {
  constexpr unsigned sharedSpace = 3;
  const auto *type = dyn_cast<PointerType>(value->getType());
  if (type && type->getAddressSpace() == sharedSpace)
    return true;
  const auto *expression = dyn_cast<ConstantExpr>(value);
  return expression && any_of(expression->operand_values(), isSharedMemory);
}

/// How an instruction involves other threads of its block or warp, or reads their layout.
StringRef cooperationIn(const Instruction &instruction) {
  static const Regex together("bar|shfl|vote|match|redux|activemask|elect|mma|matrix|cluster|"
                              "membar|fence|shared|mapa|%[a-z]|sreg\\.");
  if (any_of(instruction.operand_values(), isSharedMemory))
    return "shared memory";
  if (callsUnseenCode(instruction))
    return "a call to a function whose body is not visible";
  const auto *call = dyn_cast<CallBase>(&instruction);
  if (!call)
    return "";
  if (const auto *assembly = dyn_cast<InlineAsm>(call->getCalledOperand()))
    return together.match(assembly->getAsmString()) ? "inline PTX that involves other threads" : "";
  StringRef name = calleeName(instruction);
  bool isHarmless = !name.starts_with("llvm.nvvm.") || name.ends_with(".warpsize") ||
                    builtinPolynomial(name) || !together.match(name);
  return isHarmless ? "" : "a barrier, a warp operation or a special register";
}

class Prover {
public:
  explicit Prover(const Function &kernel) : kernel(kernel) {}

  abi::Obstacle prove() {
    ReversePostOrderTraversal<const Function *> order(&kernel);
    for (const BasicBlock *block : order)
      for (const Instruction &instruction : *block)
        evaluate(instruction);
    for (const BasicBlock *block : order)
      for (const Instruction &instruction : *block)
        if (!explained.contains(&instruction) &&
            any_of(instruction.operand_values(),
                   [&](const Value *operand) { return revealing.contains(operand); }))
          return {"a value that depends on the block's shape", userLine(instruction)};
    return {};
  }

private:
  unsigned widthOf(const Value &value) const {
    return kernel.getDataLayout().getTypeSizeInBits(value.getType());
  }

  Polynomial polynomialOf(const Value *value) {
    if (const auto *number = dyn_cast<ConstantInt>(value))
      return constant(number->getSExtValue());
    if (auto known = revealing.find(value); known != revealing.end())
      return known->second;
    return single(symbols.try_emplace(value, firstValueSymbol + symbols.size()).first->second);
  }

  /// Widening keeps a polynomial only if its value cannot have wrapped.
  std::optional<Polynomial> widened(const Value *value, unsigned width) {
    if (widthOf(*value) >= width || small.contains(value))
      return polynomialOf(value);
    if (revealing.contains(value))
      return std::nullopt;
    return polynomialOf(value);
  }

  std::optional<Polynomial> ofAddress(const GetElementPtrInst &address) {
    unsigned width = widthOf(address);
    SmallMapVector<Value *, APInt, 4> terms;
    APInt offset(width, 0);
    if (!address.collectOffset(kernel.getDataLayout(), width, terms, offset))
      return std::nullopt;
    Polynomial result =
        sum(polynomialOf(address.getPointerOperand()), constant(offset.getZExtValue()));
    for (const auto &[index, scale] : terms) {
      std::optional<Polynomial> term = widened(index, width);
      if (!term)
        return std::nullopt;
      result = sum(std::move(result), product(*term, constant(scale.getZExtValue())));
    }
    return result;
  }

  std::optional<Polynomial> ofArithmetic(const Instruction &instruction) {
    auto operand = [&](unsigned index) { return polynomialOf(instruction.getOperand(index)); };
    switch (instruction.getOpcode()) {
    case Instruction::Add:
      return sum(operand(0), operand(1));
    case Instruction::Sub:
      return sum(operand(0), product(constant(-1), operand(1)));
    case Instruction::Mul:
      return product(operand(0), operand(1));
    case Instruction::Shl:
      if (const auto *count = dyn_cast<ConstantInt>(instruction.getOperand(1));
          count && count->getZExtValue() < widthOf(instruction))
        return product(operand(0), constant(uint64_t{1} << count->getZExtValue()));
      return std::nullopt;
    case Instruction::Trunc:
    case Instruction::ZExt:
    case Instruction::SExt:
      return widened(instruction.getOperand(0), widthOf(instruction));
    case Instruction::GetElementPtr:
      return ofAddress(cast<GetElementPtrInst>(instruction));
    default:
      return std::nullopt;
    }
  }

  void evaluate(const Instruction &instruction) {
    constexpr size_t mostTerms = 64;
    auto fits = [&](const Value *value) {
      return value->getType()->isIntOrPtrTy() && widthOf(*value) <= 64;
    };
    std::optional<Polynomial> polynomial = builtinPolynomial(calleeName(instruction));
    bool isBuiltin = polynomial.has_value();
    if (!isBuiltin && fits(&instruction) && all_of(instruction.operand_values(), fits) &&
        any_of(instruction.operand_values(),
               [&](const Value *operand) { return revealing.contains(operand); }))
      polynomial = ofArithmetic(instruction);
    if (!polynomial || polynomial->size() > mostTerms)
      return;
    explained.insert(&instruction);
    unsigned width = widthOf(instruction);
    std::erase_if(*polynomial, [&](const auto &term) {
      return (term.second & maskTrailingOnes<uint64_t>(width)) == 0;
    });
    if (none_of(make_first_range(*polynomial), [](const Monomial &monomial) {
          return !monomial.empty() && monomial.front() < firstBlindSymbol;
        }))
      return;
    bool isStart =
        any_of(seq(axes), [&](unsigned axis) { return *polynomial == startOfBlock(axis); });
    if (isBuiltin || (isStart && width >= 32))
      small.insert(&instruction);
    revealing[&instruction] = std::move(*polynomial);
  }

  const Function &kernel;
  /// The values that differ from shape to shape, and those of them that lie below 2^31.
  DenseMap<const Value *, Polynomial> revealing;
  DenseSet<const Value *> small;
  /// The instructions that have a polynomial.
  DenseSet<const Instruction *> explained;
  DenseMap<const Value *, Symbol> symbols;
};

} // namespace

abi::Obstacle findShapeDependence(const Function &kernel) {
  for (const Function *function : functionsFrom(kernel)) {
    for (const Instruction &instruction : instructions(*function)) {
      StringRef what = cooperationIn(instruction);
      if (what.empty() && function != &kernel && builtinPolynomial(calleeName(instruction)))
        what = "a built-in variable in a function that is not inlined";
      if (!what.empty())
        return {what.str(), userLine(instruction)};
    }
  }
  for (StringRef attribute : {"nvvm.reqntid", "nvvm.cluster_dim"})
    if (kernel.hasFnAttribute(attribute))
      return {"an attribute that fixes its shape", userLine(kernel.front().front())};
  return Prover(kernel).prove();
}

} // namespace memcuda
