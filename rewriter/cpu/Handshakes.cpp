#include "rewriter/accesses/UserLine.h"
#include "rewriter/cpu/Obstacles.h"
#include "rewriter/cpu/Variables.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;

namespace memcuda::cpu {
namespace {

bool mayBeShared(const Value *address) {
  SmallVector<const Value *> objects;
  getUnderlyingObjects(address, objects, /*LI=*/nullptr, /*MaxLookup=*/0);
  return any_of(objects, [](const Value *object) {
    if (const auto *variable = dyn_cast<GlobalVariable>(object))
      return isShared(*variable);
    const auto *parameter = dyn_cast<Argument>(object);
    return parameter && !parameter->getParent()->hasKernelCallingConv();
  });
}

/// Whether `instruction` looks at what other threads write, without changing it. Atomics that
/// change memory, as in locks and work queues, make progress with one thread at a time.
bool polls(const Instruction &instruction) {
  if (const auto *load = dyn_cast<LoadInst>(&instruction))
    return !load->isSimple() && !isa<AllocaInst>(getUnderlyingObject(load->getPointerOperand()));
  if (const auto *swap = dyn_cast<AtomicCmpXchgInst>(&instruction))
    return swap->getCompareOperand() == swap->getNewValOperand();
  const auto *update = dyn_cast<AtomicRMWInst>(&instruction);
  const auto *operand = update ? dyn_cast<Constant>(update->getValOperand()) : nullptr;
  return operand && operand->isZeroValue();
}

/// Whether the value read may decide if a loop around the read goes on. A returned value may
/// decide that in a caller.
bool maySteerLoop(const Instruction &read, const LoopInfo &loops) {
  const Loop *innermost = loops.getLoopFor(read.getParent());
  const Loop *outermost = innermost ? innermost->getOutermostLoop() : nullptr;
  SetVector<const Instruction *> dependent;
  dependent.insert(&read);
  for (size_t next = 0; next < dependent.size(); ++next) {
    const Instruction *instruction = dependent[next];
    if (isa<ReturnInst>(instruction))
      return true;
    if (instruction->isTerminator() && outermost && outermost->contains(instruction))
      return true;
    for (const User *user : instruction->users())
      dependent.insert(cast<Instruction>(user));
  }
  return false;
}

} // namespace

abi::Obstacle findThreadHandshake(Function &function) {
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  for (const Instruction &instruction : instructions(function)) {
    const Value *address = getLoadStorePointerOperand(&instruction);
    if (address && instruction.isVolatile() && mayBeShared(address))
      return {"a volatile access to shared memory", userLine(instruction)};
    if (polls(instruction) && maySteerLoop(instruction, loops))
      return {"a loop that may wait for another thread", userLine(instruction)};
  }
  return {};
}

} // namespace memcuda::cpu
