#include "rewriter/cpu/Provenance.h"

#include "runtime/abi/Unit.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Operator.h"

using namespace llvm;

namespace memcuda::cpu {
namespace {

bool isOwnObject(const Value *object) {
  const auto *parameter = dyn_cast<Argument>(object);
  return isa<AllocaInst, GlobalValue>(object) || (parameter && parameter->hasByValAttr());
}

/// Whether an integer is visibly an address that has been moved or aligned.
bool holdsAddress(const Value *value, unsigned depth = 0) {
  constexpr unsigned deepest = 6;
  const auto *arithmetic = dyn_cast<BinaryOperator>(value);
  if (!arithmetic || depth == deepest)
    return isa<PtrToIntOperator>(value);
  return holdsAddress(arithmetic->getOperand(0), depth + 1) !=
         holdsAddress(arithmetic->getOperand(1), depth + 1);
}

/// The operand that `value` only moves or converts, or null.
Value *sourceOf(Value *value) {
  switch (Operator::getOpcode(value)) {
  case Instruction::GetElementPtr:
  case Instruction::AddrSpaceCast:
  case Instruction::PtrToInt:
  case Instruction::IntToPtr:
  case Instruction::Freeze:
    return cast<User>(value)->getOperand(0);
  default:
    break;
  }
  if (auto *call = dyn_cast<IntrinsicInst>(value);
      call && call->getIntrinsicID() == Intrinsic::ptrmask)
    return call->getArgOperand(0);
  auto *arithmetic = dyn_cast<BinaryOperator>(value);
  if (!arithmetic || !holdsAddress(arithmetic))
    return nullptr;
  return arithmetic->getOperand(holdsAddress(arithmetic->getOperand(0), 1) ? 0 : 1);
}

} // namespace

bool isOwnMemory(const Value *address) {
  SmallVector<const Value *> objects;
  getUnderlyingObjects(address, objects, nullptr, /*MaxLookup=*/0);
  return all_of(objects, isOwnObject);
}

Value *Provenance::of(Value *address) {
  while (Value *source = sourceOf(address))
    address = source;
  if (Value *found = known.lookup(address))
    return found;
  Value *computed = compute(address);
  return known[address] = computed;
}

Value *Provenance::compute(Value *value) {
  if (isOwnObject(value))
    return number(abi::provenance::own);
  if (auto *argument = dyn_cast<Argument>(value); argument && !parameters.empty())
    return number(abi::provenance::argument + parameters[argument->getArgNo()].offset);
  if (auto *load = dyn_cast<LoadInst>(value))
    return ofLoad(*load);
  if (auto *choice = dyn_cast<SelectInst>(value)) {
    Value *ifTrue = of(choice->getTrueValue());
    Value *ifFalse = of(choice->getFalseValue());
    return IRBuilder<>(choice).CreateSelect(choice->getCondition(), ifTrue, ifFalse);
  }
  auto *merge = dyn_cast<PHINode>(value);
  if (!merge)
    return unknown(value);
  IRBuilder<> builder(merge);
  PHINode *merged = builder.CreatePHI(builder.getInt64Ty(), merge->getNumIncomingValues());
  // A loop leads back here.
  known[merge] = merged;
  for (auto [incoming, block] : zip(merge->incoming_values(), merge->blocks()))
    merged->addIncoming(of(incoming), block);
  return merged;
}

Value *Provenance::ofLoad(LoadInst &load) {
  APInt offset(64, 0);
  const auto *parameter =
      dyn_cast<Argument>(load.getPointerOperand()->stripAndAccumulateConstantOffsets(
          function.getDataLayout(), offset, /*AllowNonInbounds=*/true));
  if (parameter && parameter->hasByValAttr() && !parameters.empty())
    return number(abi::provenance::argument + parameters[parameter->getArgNo()].offset +
                  offset.getZExtValue());
  return isOwnMemory(load.getPointerOperand()) ? unknown(&load) : number(abi::provenance::loaded);
}

Value *Provenance::unknown(Value *value) {
  auto *instruction = dyn_cast<Instruction>(value);
  IRBuilder<> builder(instruction ? instruction->getNextNode()
                                  : &*function.getEntryBlock().getFirstInsertionPt());
  if (value->getType()->isPointerTy())
    return builder.CreatePtrToInt(value, builder.getInt64Ty());
  return builder.CreateZExtOrTrunc(value, builder.getInt64Ty());
}

Value *Provenance::number(uint64_t value) const {
  return ConstantInt::get(Type::getInt64Ty(function.getContext()), value);
}

} // namespace memcuda::cpu
