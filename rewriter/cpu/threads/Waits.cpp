#include "rewriter/cpu/threads/Waits.h"

#include "rewriter/cpu/Variables.h"

#include "llvm/Analysis/PostDominators.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace memcuda::cpu {
namespace {

/// Whether `instruction` looks at what other threads write, without changing it.
bool polls(const Instruction &instruction) {
  if (const auto *load = dyn_cast<LoadInst>(&instruction))
    return !load->isSimple() && !isa<AllocaInst>(getUnderlyingObject(load->getPointerOperand()));
  if (const auto *swap = dyn_cast<AtomicCmpXchgInst>(&instruction))
    return swap->getCompareOperand() == swap->getNewValOperand();
  const auto *update = dyn_cast<AtomicRMWInst>(&instruction);
  const auto *operand = update ? dyn_cast<Constant>(update->getValOperand()) : nullptr;
  return operand && operand->isZeroValue() && update->getOperation() != AtomicRMWInst::Xchg;
}

const Value *withoutBitCasts(const Value *value) {
  while (const auto *cast = dyn_cast<BitCastInst>(value))
    value = cast->getOperand(0);
  return value;
}

/// Whether `swap` expects whatever it found last time. One lane then succeeds in each round.
bool retriesWithLatestValue(const AtomicCmpXchgInst &swap, const Loop &loop) {
  const auto *expected = dyn_cast<PHINode>(withoutBitCasts(swap.getCompareOperand()));
  if (!expected || expected->getParent() != loop.getHeader() || !loop.getLoopLatch())
    return false;
  const Value *next = withoutBitCasts(expected->getIncomingValueForBlock(loop.getLoopLatch()));
  return match(next, m_ExtractValue<0>(m_Specific(&swap)));
}

/// Whether `instruction` is an atomic that may fail for as long as another thread holds something.
bool mayTakeLock(const Instruction &instruction, const Loop *loop) {
  if (const auto *swap = dyn_cast<AtomicCmpXchgInst>(&instruction))
    return !loop || !retriesWithLatestValue(*swap, *loop);
  const auto *update = dyn_cast<AtomicRMWInst>(&instruction);
  if (!update)
    return false;
  // A sum that is put to use, and not only tested, is a ticket for a piece of work.
  return update->getOperation() != AtomicRMWInst::Add || all_of(update->users(), IsaPred<ICmpInst>);
}

/// Follows the value of one read to the loops that it may end. It errs towards finding too many.
class Influence {
public:
  Influence(Instruction &read, const LoopInfo &loops, const PostDominatorTree &postDominators)
      : read(read), innermost(loops.getLoopFor(read.getParent())), postDominators(postDominators) {
    dependent.insert(&read);
    for (size_t next = 0; next < dependent.size(); ++next) {
      const Instruction *instruction = dependent[next];
      reachesCaller |= isa<ReturnInst>(instruction);
      if (instruction->isTerminator())
        followBranch(*instruction->getParent());
      followStore(*instruction);
      for (const User *user : instruction->users())
        dependent.insert(cast<Instruction>(user));
    }
  }

  SmallSetVector<Loop *, 2> steered;
  bool reachesCaller = false;

private:
  void followBranch(const BasicBlock &block) {
    const DomTreeNode *node = postDominators.getNode(&block)->getIDom();
    const BasicBlock *join = node ? node->getBlock() : nullptr;
    for (Loop *loop = innermost; loop; loop = loop->getParentLoop()) {
      if (loop->contains(&block) && (!join || !loop->contains(join)))
        steered.insert(loop);
    }
    SetVector<const BasicBlock *> region(succ_begin(&block), succ_end(&block));
    for (size_t next = 0; next < region.size(); ++next) {
      dependent.insert_range(make_pointer_range(region[next]->phis()));
      if (region[next] == join)
        continue;
      for (const Instruction &instruction : *region[next])
        followStore(instruction);
      region.insert_range(successors(region[next]));
    }
  }

  /// One thread may also poll on behalf of its block, and pass the news on in shared memory.
  void followStore(const Instruction &instruction) {
    const auto *store = dyn_cast<StoreInst>(&instruction);
    const Value *object = store ? getUnderlyingObject(store->getPointerOperand()) : nullptr;
    if (!object || !(isa<AllocaInst>(object) || (polls(read) && isSharedAddress(object))) ||
        !written.insert(object).second)
      return;
    for (const Instruction &other : instructions(*read.getFunction())) {
      if (isa<LoadInst>(other) && getUnderlyingObject(other.getOperand(0)) == object)
        dependent.insert(&other);
    }
  }

  Instruction &read;
  Loop *innermost;
  const PostDominatorTree &postDominators;
  SetVector<const Instruction *> dependent;
  SmallPtrSet<const Value *, 4> written;
};

SmallVector<const Value *> objectsOfVolatile(const Instruction &access) {
  SmallVector<const Value *> objects;
  if (const Value *address = getLoadStorePointerOperand(&access); address && access.isVolatile())
    getUnderlyingObjects(address, objects, /*LI=*/nullptr, /*MaxLookup=*/0);
  return objects;
}

/// Whether the function both reads and writes `object` through volatile. Cache hints are volatile
/// too, but mostly go one way.
bool goesBothWays(const Instruction &access, const Value *object) {
  return any_of(instructions(*access.getFunction()), [&](const Instruction &other) {
    return other.getOpcode() != access.getOpcode() &&
           is_contained(objectsOfVolatile(other), object);
  });
}

} // namespace

SmallVector<Wait> findWaits(Function &function, const LoopInfo &loops) {
  std::optional<PostDominatorTree> postDominators;
  SmallVector<Wait> waits;
  for (Instruction &read : instructions(function)) {
    const Loop *loop = loops.getLoopFor(read.getParent());
    if (!(polls(read) || mayTakeLock(read, loop)) ||
        (!loop && function.getReturnType()->isVoidTy()))
      continue;
    if (!postDominators)
      postDominators.emplace(function);
    Influence influence(read, loops, *postDominators);
    if (influence.reachesCaller || !influence.steered.empty()) {
      waits.push_back({&read, influence.steered.takeVector(),
                       polls(read) && !isSharedAddress(read.getOperand(0))});
    }
  }
  return waits;
}

bool isWarpSynchronous(const Instruction &instruction) {
  return any_of(objectsOfVolatile(instruction), [&](const Value *object) {
    const auto *parameter = dyn_cast<Argument>(object);
    if (isSharedAddress(object) || (parameter && !parameter->getParent()->hasKernelCallingConv()))
      return true;
    return !isa<AllocaInst>(object) && goesBothWays(instruction, object);
  });
}

void makeFencedAccessesVolatile(Function &function) {
  if (none_of(instructions(function), [](const Instruction &instruction) {
        const auto *fence = dyn_cast<FenceInst>(&instruction);
        return fence && fence->getSyncScopeID() == SyncScope::SingleThread;
      }))
    return;
  for (Instruction &access : instructions(function)) {
    const Value *address = getLoadStorePointerOperand(&access);
    if (!address || !isSharedAddress(address))
      continue;
    if (auto *load = dyn_cast<LoadInst>(&access))
      load->setVolatile(true);
    else
      cast<StoreInst>(access).setVolatile(true);
  }
}

} // namespace memcuda::cpu
