#include "rewriter/accesses/OperationCounts.h"

#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace memcuda {
namespace {

using abi::Operation;
using enum Operation;

struct Cost {
  Operation kind = Integer;
  float count = 1;
};

constexpr Cost nothing = {Integer, 0};

bool usesType(const Instruction &instruction, function_ref<bool(const Type *)> wanted) {
  return wanted(instruction.getType()) ||
         any_of(instruction.operands(), [&](const Value *v) { return wanted(v->getType()); });
}

Operation byPrecision(const Instruction &instruction, Operation single, Operation twice) {
  return usesType(instruction, std::mem_fn(&Type::isDoubleTy)) ? twice : single;
}

Cost plainArithmetic(const Instruction &instruction) {
  if (usesType(instruction, std::mem_fn(&Type::isFPOrFPVectorTy)))
    return {byPrecision(instruction, Float, Double)};
  return {Integer};
}

Cost costOfCall(const CallBase &call) {
  const auto *assembly = dyn_cast<InlineAsm>(call.getCalledOperand());
  const Function *callee = call.getCalledFunction();
  if (!assembly && (!callee || !isLibraryCall(call))) {
    // It is recursive, chosen at run time or defined elsewhere.
    constexpr float typicalCall = 100;
    return {Integer, typicalCall};
  }
  StringRef name = assembly ? assembly->getAsmString() : callee->getName();
  auto mentions = [&](std::initializer_list<StringRef> words) {
    return any_of(words, [&](StringRef word) { return name.contains(word); });
  };
  const auto *intrinsic = dyn_cast<IntrinsicInst>(&call);
  if (intrinsic && (intrinsic->isAssumeLikeIntrinsic() || isa<MemIntrinsic>(call)))
    return nothing;
  if (mentions({"shfl", "vote", "match.", "redux", "bar.warp", "activemask"}))
    return {WarpOperation};
  if (mentions({"barrier", "bar."}))
    return {Barrier};
  if (mentions({"sreg"}))
    return {Integer};
  Cost plain = plainArithmetic(call);
  if (plain.kind == Integer)
    return plain;
  if (mentions({"fast_", "approx", "sqrt", "div", "rcp"}))
    return {byPrecision(call, FloatDivision, DoubleDivision)};
  Operation function = byPrecision(call, FloatFunction, DoubleFunction);
  if (mentions({"pow", "gamma", "erf", "sincos"}))
    return {function, 2};
  if (mentions({"exp", "log", "sin", "cos", "tan", "cbrt", "hypot", "fmod", "normcdf"}))
    return {function};
  return plain;
}

/// As if every thread had values of its own.
Cost costOf(const Instruction &instruction) {
  if (const auto *call = dyn_cast<CallBase>(&instruction))
    return costOfCall(*call);
  if (instruction.mayReadOrWriteMemory() ||
      isa<PHINode, AllocaInst, FreezeInst, BitCastInst, AddrSpaceCastInst, TruncInst, ZExtInst,
          SExtInst, ExtractValueInst, InsertValueInst, UnaryOperator>(instruction))
    return nothing;
  if (instruction.isTerminator())
    return instruction.getNumSuccessors() > 1 ? Cost{} : nothing;
  if (instruction.isIntDivRem()) {
    constexpr float byMultiplying = 4;
    return isa<Constant>(instruction.getOperand(1)) ? Cost{Integer, byMultiplying}
                                                    : Cost{IntegerDivision};
  }
  if (is_contained({Instruction::FDiv, Instruction::FRem}, instruction.getOpcode()))
    return {byPrecision(instruction, FloatDivision, DoubleDivision)};
  bool isFused =
      instruction.getOpcode() == Instruction::FMul && instruction.hasOneUse() &&
      is_contained({Instruction::FAdd, Instruction::FSub}, instruction.user_back()->getOpcode());
  return isFused ? nothing : plainArithmetic(instruction);
}

Cost costInLanes(const Instruction &instruction, const LaneSteps &steps, bool isInLoop) {
  if (instruction.isTerminator() && steps.diverges(*instruction.getParent()))
    return {DivergentBranch};
  Cost cost = costOf(instruction);
  bool isRegular = instruction.isTerminator() || !steps.of(&instruction).isIrregular();
  if (cost.kind == Integer && isRegular)
    cost.kind = isInLoop ? LoopIndex : Index;
  return cost;
}

Cost costOf(const Touch &touch, const LaneSteps &steps) {
  constexpr uint64_t word = 4;
  constexpr int64_t cacheLine = 64;
  LaneStep step = steps.of(touch.address);
  const Origin &origin = touch.origin;
  bool isNear = origin.pointers.empty() && origin.loadedFrom.empty() && !origin.foreign;
  if (touch.kind == abi::AccessKind::Atomic) {
    if (isNear && all_of(origin.objects, isScratch))
      return {SharedAtomic};
    return {step.isUniform() ? UniformAtomic : GlobalAtomic};
  }

  auto words = static_cast<float>(divideCeil(touch.bytes, word));
  bool isConstant = step.kind == LaneStep::Kind::Constant;
  if (step.isUniform())
    return {isLocal(touch.address) ? SharedAccess : UniformAccess, words};
  bool isAdjacent = isConstant && static_cast<uint64_t>(std::abs(step.size)) <= touch.bytes;
  if (isNear)
    return {isAdjacent && !isLocal(touch.address) ? SharedAccess : ScatteredAccess, words};
  if (isConstant && std::abs(step.size) <= cacheLine)
    return {isAdjacent && words <= 2 ? ConsecutiveAccess : InterleavedAccess, words};
  return {step.isIrregular() ? IndirectAccess : StridedAccess, words};
}

/// About how many cycles a CPU waits for the result.
float latencyOf(const Instruction &instruction) {
  if (isa<LoadInst>(instruction))
    return 20;
  Cost cost = costOf(instruction);
  switch (cost.kind) {
  case Integer:
    return instruction.getOpcode() == Instruction::Mul ? 8 : cost.count;
  case IntegerDivision:
  case FloatDivision:
  case DoubleDivision:
    return 20;
  case FloatFunction:
  case DoubleFunction:
    return 60 * cost.count;
  default:
    return 4 * cost.count;
  }
}

/// The longest path from the threads' own values in one iteration to those in the next.
float chainOf(const Loop &loop, const LoopInfo &loops, const LaneSteps &steps) {
  DenseMap<const Value *, float> ready;
  for (const PHINode &carried : loop.getHeader()->phis())
    if (steps.of(&carried).isIrregular())
      ready[&carried] = 0;
  if (ready.empty())
    return 0;
  // These are in reverse postorder, so operands come first.
  for (const BasicBlock *block : loop.blocks()) {
    if (loops.getLoopFor(block) != &loop)
      continue;
    for (const Instruction &instruction : *block) {
      std::optional<float> start;
      for (const Value *operand : instruction.operands())
        if (auto found = ready.find(operand); found != ready.end())
          start = std::max(start.value_or(0), found->second);
      if (start)
        ready.try_emplace(&instruction, *start + latencyOf(instruction));
    }
  }
  float longest = 0;
  for (const PHINode &carried : loop.getHeader()->phis())
    for (const Value *next : carried.incoming_values())
      longest = std::max(longest, ready.lookup(next));
  return longest;
}

} // namespace

DenseMap<const BasicBlock *, OperationCounts> countOperations(const Function &kernel,
                                                              const std::vector<Touch> &touches,
                                                              const LoopInfo &loops,
                                                              const LaneSteps &steps) {
  DenseMap<const BasicBlock *, OperationCounts> counts;
  auto add = [&](const BasicBlock *block, Cost cost) {
    counts[block][static_cast<size_t>(cost.kind)] += cost.count;
  };
  for (const BasicBlock &block : kernel) {
    const Loop *loop = loops.getLoopFor(&block);
    for (const Instruction &instruction : block)
      add(&block, costInLanes(instruction, steps, loop != nullptr));
    if (loop && loop->getHeader() == &block)
      add(&block, {ChainCycle, chainOf(*loop, loops, steps)});
  }
  for (const Touch &touch : touches)
    if (touch.address)
      add(touch.instruction->getParent(), costOf(touch, steps));
  return counts;
}

} // namespace memcuda
