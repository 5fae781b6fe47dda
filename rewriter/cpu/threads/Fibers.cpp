#include "rewriter/cpu/threads/Fibers.h"

#include "rewriter/accesses/UserLine.h"
#include "rewriter/cpu/Variables.h"
#include "rewriter/cpu/threads/BlockOrder.h"
#include "rewriter/cpu/threads/Collectives.h"
#include "rewriter/cpu/threads/Waits.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace memcuda::cpu {
namespace {

/// Whether another iteration changes nothing unless the block's other threads have.
bool isIdle(const Loop &loop, const Instruction &read) {
  const auto *update = dyn_cast<AtomicRMWInst>(&read);
  if (!loop.isInnermost() || !loop.getHeader()->phis().empty() ||
      (update && update->getOperation() != AtomicRMWInst::Xchg &&
       update->getOperation() != AtomicRMWInst::Or &&
       update->getValOperand() != Constant::getNullValue(update->getType())))
    return false;
  return all_of(loop.blocks(), [&](const BasicBlock *block) {
    return all_of(*block, [&](const Instruction &instruction) {
      if (&instruction == &read || isa<LoadInst>(instruction))
        return isSharedAddress(instruction.getOperand(0));
      return !instruction.mayReadOrWriteMemory() || isa<FenceInst>(instruction);
    });
  });
}

/// Calls `add` on each way back to the loop's header.
void atLatches(const Loop &loop, const DebugLoc &place, function_ref<void(IRBuilder<> &)> add) {
  SmallVector<BasicBlock *> latches;
  loop.getLoopLatches(latches);
  for (BasicBlock *latch : latches) {
    IRBuilder<> builder(latch->getTerminator());
    builder.SetCurrentDebugLocation(place);
    add(builder);
  }
}

void addPause(const Loop &loop, const Instruction &read) {
  if (!isIdle(loop, read)) {
    return atLatches(loop, read.getDebugLoc(),
                     [](IRBuilder<> &builder) { createCollective(builder, Collective::Pause); });
  }
  IRBuilder<> atHeader(&loop.getHeader()->front());
  PHINode *isFirst = atHeader.CreatePHI(atHeader.getInt32Ty(), 2);
  for (BasicBlock *from : predecessors(loop.getHeader()))
    isFirst->addIncoming(atHeader.getInt32(!loop.contains(from)), from);
  atLatches(loop, read.getDebugLoc(), [&](IRBuilder<> &builder) {
    createCollective(builder, Collective::IdlePause, nullptr, isFirst);
  });
}

} // namespace

void addImplicitCollectives(Function &function) {
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  SmallPtrSet<const Loop *, 4> paused;
  for (const Wait &wait : findWaits(function, loops)) {
    if (wait.loops.empty()) {
      IRBuilder<> builder(wait.read);
      createCollective(builder, Collective::Pause);
    }
    for (const Loop *loop : wait.loops) {
      if (paused.insert(loop).second)
        addPause(*loop, *wait.read);
    }
  }

  // Where a warp works as one, a lane may publish after a fence what the others wrote before it.
  bool worksInWarps = any_of(instructions(function), [](const Instruction &instruction) {
    std::optional<CollectiveCall> call = asCollective(instruction);
    return call && waitsForMembers(call->kind);
  });
  SmallSetVector<const Loop *, 4> inStep;
  for (Instruction &instruction : instructions(function)) {
    if (isWarpSynchronous(instruction) || (worksInWarps && isa<FenceInst>(instruction))) {
      IRBuilder<> builder(&instruction);
      createCollective(builder, Collective::Converge);
    } else if (!isCollective(instruction, Collective::Converge)) {
      continue;
    }
    for (Loop *loop = loops.getLoopFor(instruction.getParent()); loop; loop = loop->getParentLoop())
      inStep.insert(loop);
  }
  // Otherwise a lane that skips a part of one iteration would meet the others in its next.
  for (const Loop *loop : inStep)
    atLatches(*loop, {}, [](IRBuilder<> &at) { createCollective(at, Collective::Converge); });
}

void callRuntimeForCollectives(Function &function) {
  if (none_of(instructions(function), [](Instruction &one) { return asCollective(one); }))
    return;
  Module &module = *function.getParent();
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  DenseMap<const BasicBlock *, uint32_t> nextOrder;
  uint32_t count = 0;
  for (const BasicBlock *block : orderBlocks(function, dominators, loops))
    nextOrder[block] = std::exchange(count, count + block->size());

  StringMap<Constant *> fileNames;
  for (Instruction &instruction : make_early_inc_range(instructions(function))) {
    std::optional<CollectiveCall> call = asCollective(instruction);
    if (!call)
      continue;
    IRBuilder<> builder(&instruction);
    abi::SourceLine where = userLine(instruction);
    Constant *&file = fileNames[where.file];
    if (!file)
      file = builder.CreateGlobalString(where.file);
    Constant *fields =
        ConstantStruct::getAnon({builder.getInt32(to_underlying(call->kind)),
                                 builder.getInt32(nextOrder[instruction.getParent()]++), file,
                                 builder.getInt32(where.line)});
    auto *site =
        new GlobalVariable(module, fields->getType(), true, GlobalValue::PrivateLinkage, fields);
    Type *word = builder.getInt32Ty();
    FunctionCallee runtime = module.getOrInsertFunction("memcuda_v1_collective", word,
                                                        builder.getPtrTy(), word, word, word);
    instruction.replaceAllUsesWith(
        builder.CreateCall(runtime, {site, call->members, call->value, call->source}));
    instruction.eraseFromParent();
  }
}

} // namespace memcuda::cpu
