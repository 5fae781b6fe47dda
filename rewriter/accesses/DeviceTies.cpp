#include "rewriter/accesses/DeviceTies.h"

#include "rewriter/accesses/Origins.h"
#include "rewriter/accesses/UserLine.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace memcuda {
namespace {

constexpr unsigned sharedSpace = 3;

/// Visits the variables and functions that a constant is made from. Shared memory is a block's own.
bool anyGlobalIn(const Value *value, function_ref<bool(const GlobalValue &)> test) {
  if (const auto *global = dyn_cast<GlobalValue>(value))
    return global->getAddressSpace() != sharedSpace && test(*global);
  const auto *constant = dyn_cast<Constant>(value);
  return constant &&
         any_of(constant->operands(), [&](const Value *part) { return anyGlobalIn(part, test); });
}

bool leadsToGlobal(const Value *value, function_ref<bool(const GlobalValue &)> test) {
  SmallVector<const Value *> objects = {value};
  if (value->getType()->isPointerTy()) {
    objects.clear();
    getUnderlyingObjects(value, objects, /*LI=*/nullptr, /*MaxLookup=*/0);
  }
  return any_of(objects, [&](const Value *object) { return anyGlobalIn(object, test); });
}

bool isAddress(const Value *value) {
  return leadsToGlobal(value, [](const GlobalValue &) { return true; });
}

bool holdsAddress(const GlobalValue &global) {
  const auto *variable = dyn_cast<GlobalVariable>(&global);
  return variable && variable->hasInitializer() && isAddress(variable->getInitializer());
}

/// Whether the operand's own bits go somewhere, and not just the memory that it leads to.
bool isTakenAsValue(const Use &operand) {
  const User *user = operand.getUser();
  if (isa<StoreInst>(user))
    return operand.getOperandNo() != StoreInst::getPointerOperandIndex();
  if (isa<AtomicRMWInst, AtomicCmpXchgInst>(user))
    return operand.getOperandNo() != 0;
  return isa<PtrToIntInst, InsertValueInst, InsertElementInst>(user) ||
         !operand->getType()->isPointerTy();
}

} // namespace

abi::Obstacle findDeviceTie(const Function &kernel) {
  for (const Instruction &instruction : instructions(kernel)) {
    if (const auto *call = dyn_cast<CallBase>(&instruction)) {
      if (!isLibraryCall(*call))
        return {"a call that is not inlined", userLine(instruction)};
      if (call->getCalledOperand()->getName() == "malloc")
        return {"the device's heap", userLine(instruction)};
    }
    for (const Use &operand : instruction.operands())
      if (anyGlobalIn(operand, holdsAddress) || (isTakenAsValue(operand) && isAddress(operand)))
        return {"the address of a variable or a function", userLine(instruction)};
  }
  return {};
}

bool storesVariableAddress(const Function &kernel) {
  auto isVariable = [](const GlobalValue &global) {
    return isa<GlobalVariable>(global) && !global.hasPrivateLinkage();
  };
  auto outlasts = [](const Value *object) {
    return !isa<AllocaInst>(object) && object->getType()->getPointerAddressSpace() != sharedSpace;
  };
  return any_of(instructions(kernel), [&](const Instruction &instruction) {
    const auto *store = dyn_cast<StoreInst>(&instruction);
    return store && outlasts(getUnderlyingObject(store->getPointerOperand(), /*MaxLookup=*/0)) &&
           leadsToGlobal(store->getValueOperand(), isVariable);
  });
}

} // namespace memcuda
