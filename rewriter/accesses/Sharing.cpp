#include "rewriter/accesses/Sharing.h"

#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/ValueTracking.h"

using namespace llvm;

namespace memcuda {
namespace {

/// The size of the values that a write is made of, or 0 if it cannot be told.
uint64_t storeBytesOf(const Touch &touch) {
  // Nothing wider is indivisible on a GPU either.
  constexpr uint64_t widest = 8;
  if (const auto *store = dyn_cast<StoreInst>(touch.instruction)) {
    Type *type = store->getValueOperand()->getType()->getScalarType();
    uint64_t bytes = store->getDataLayout().getTypeStoreSize(type);
    return type->isAggregateType() ? 0 : MinAlign(bytes | widest, store->getAlign().value());
  }
  if (const auto *bulk = dyn_cast<MemIntrinsic>(touch.instruction); bulk && !touch.length)
    return MinAlign(touch.bytes | widest, bulk->getDestAlign().valueOrOne().value());
  return 0;
}

} // namespace

const PHINode *geometricCounter(const Loop &loop) {
  SmallVector<BasicBlock *> exiting;
  loop.getExitingBlocks(exiting);
  for (const PHINode &counter : loop.getHeader()->phis()) {
    BinaryOperator *step = nullptr;
    Value *start = nullptr;
    Value *factor = nullptr;
    bool isGeometric =
        matchSimpleRecurrence(&counter, step, start, factor)
            ? step->isShift() || step->getOpcode() == Instruction::Mul
            : any_of(counter.incoming_values(), [&](const Value *next) {
                const auto *division = dyn_cast<BinaryOperator>(next);
                return division && division->isIntDivRem() && division->getOperand(0) == &counter;
              });
    auto testsIt = [&](const BasicBlock *block) {
      const auto *test = dyn_cast<ICmpInst>(block->getTerminator()->getOperand(0));
      return test && any_of(test->operand_values(), [&](const Value *operand) {
               return operand == &counter || is_contained(counter.incoming_values(), operand);
             });
    };
    if (isGeometric && any_of(exiting, testsIt))
      return &counter;
  }
  return nullptr;
}

abi::Fold foldOf(const Instruction &instruction) {
  using enum abi::Fold;
  const auto *update = dyn_cast<AtomicRMWInst>(&instruction);
  if (!update || !update->use_empty() || update->getType()->isVectorTy() ||
      !is_contained({32U, 64U}, update->getType()->getScalarSizeInBits()))
    return None;
  switch (update->getOperation()) {
  case AtomicRMWInst::Add:
  case AtomicRMWInst::Sub:
    return Add;
  case AtomicRMWInst::UIncWrap: {
    const auto *limit = dyn_cast<Constant>(update->getValOperand());
    return limit && limit->isAllOnesValue() ? Add : None;
  }
  case AtomicRMWInst::FAdd:
  case AtomicRMWInst::FSub:
    return AddFloat;
  case AtomicRMWInst::Min:
    return MinSigned;
  case AtomicRMWInst::UMin:
    return MinUnsigned;
  case AtomicRMWInst::Max:
    return MaxSigned;
  case AtomicRMWInst::UMax:
    return MaxUnsigned;
  case AtomicRMWInst::And:
    return And;
  case AtomicRMWInst::Or:
    return Or;
  case AtomicRMWInst::Xor:
    return Xor;
  default:
    return None;
  }
}

void findStoreSizes(const std::vector<Touch> &touches, abi::KernelTable &table) {
  std::vector<bool> isWritten(table.pointers.size());
  for (const Touch &touch : touches) {
    if (touch.kind == abi::AccessKind::Read)
      continue;
    uint64_t bytes = storeBytesOf(touch);
    for (unsigned index : touch.origin.pointers) {
      uint8_t &common = table.pointers[index].storeBytes;
      common = !isWritten[index] || common == bytes ? bytes : 0;
      isWritten[index] = true;
    }
  }
}

bool hasHiddenWork(Function &kernel, const std::vector<Touch> &touches) {
  if (functionsFrom(kernel).size() > 1)
    return true;
  DominatorTree dominators(kernel);
  LoopInfo loops(dominators);
  AssumptionCache assumptions(kernel);
  TargetLibraryInfoImpl libraryOfTarget(kernel.getParent()->getTargetTriple());
  TargetLibraryInfo library(libraryOfTarget);
  ScalarEvolution evolution(kernel, library, assumptions, dominators, loops);
  return any_of(loops.getLoopsInPreorder(), [&](const Loop *loop) {
    constexpr unsigned fewIterations = 256;
    unsigned most = evolution.getSmallConstantMaxTripCount(loop);
    auto movesWithLoop = [&](const Touch &touch) {
      return !touch.origin.pointers.empty() && touch.address && loop->contains(touch.instruction) &&
             !evolution.isLoopInvariant(evolution.getSCEV(const_cast<Value *>(touch.address)),
                                        loop);
    };
    return (most == 0 || most > fewIterations) && !geometricCounter(*loop) &&
           none_of(touches, movesWithLoop);
  });
}

} // namespace memcuda
