#include "rewriter/accesses/LaneSteps.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsNVPTX.h"

using namespace llvm;

namespace memcuda {
namespace {

using Kind = LaneStep::Kind;
constexpr LaneStep uniform = {};
constexpr LaneStep variable = {Kind::Variable};
constexpr LaneStep irregular = {Kind::Irregular};
/// Larger steps count as variable, so that none overflows.
constexpr int64_t largestStep = 1 << 20;

LaneStep constantStep(int64_t size) {
  return std::abs(size) > largestStep ? variable : LaneStep{Kind::Constant, size};
}

LaneStep sum(LaneStep a, LaneStep b) {
  Kind kind = std::max(a.kind, b.kind);
  return kind == Kind::Constant ? constantStep(a.size + b.size) : LaneStep{kind};
}

LaneStep scaled(LaneStep step, int64_t factor) {
  factor = std::clamp(factor, -2 * largestStep, 2 * largestStep);
  return step.kind == Kind::Constant ? constantStep(step.size * factor) : step;
}

LaneStep larger(LaneStep a, LaneStep b) {
  return std::pair(a.kind, std::abs(a.size)) < std::pair(b.kind, std::abs(b.size)) ? b : a;
}

/// For a quotient or a right shift, which neighbours mostly share.
LaneStep divided(LaneStep step, std::optional<int64_t> divisor) {
  if (step.kind != Kind::Constant)
    return step;
  return divisor > 0 ? constantStep(step.size / *divisor) : uniform;
}

} // namespace

bool isLocal(const Value *address) { return isa<AllocaInst>(getUnderlyingObject(address)); }

LaneSteps::LaneSteps(const Function &kernel) {
  // What a loop carries starts out as uniform, and each pass finds more that is not.
  constexpr int mostPasses = 4;
  ReversePostOrderTraversal<const Function *> order(&kernel);
  bool mayChange = true;
  for (int pass = 0; mayChange && pass < mostPasses; ++pass) {
    mayChange = false;
    for (const BasicBlock *block : order) {
      for (const Instruction &instruction : *block) {
        LaneStep step = compute(instruction);
        if (step == of(&instruction))
          continue;
        steps[&instruction] = step;
        mayChange = mayChange || any_of(instruction.users(), IsaPred<PHINode>);
      }
    }
  }
}

bool LaneSteps::diverges(const BasicBlock &block) const {
  const Instruction *branch = block.getTerminator();
  return branch->getNumSuccessors() > 1 && of(branch->getOperand(0)).isIrregular();
}

LaneStep LaneSteps::ofOperands(const Instruction &instruction) const {
  LaneStep step;
  for (const Value *operand : instruction.operands())
    step = larger(step, of(operand));
  return step;
}

LaneStep LaneSteps::ofCall(const CallBase &call) const {
  if (is_contained({Intrinsic::nvvm_read_ptx_sreg_tid_x, Intrinsic::nvvm_read_ptx_sreg_laneid},
                   call.getIntrinsicID()))
    return constantStep(1);
  if (isa<MinMaxIntrinsic>(call))
    return ofOperands(call);
  return ofOperands(call).isUniform() && !call.isInlineAsm() ? uniform : irregular;
}

LaneStep LaneSteps::ofElement(const Instruction &element) const {
  LaneStep step = of(element.getOperand(0));
  for (auto index = gep_type_begin(element); index != gep_type_end(element); ++index) {
    if (!index.isSequential())
      continue;
    uint64_t bytes = index.getSequentialElementStride(element.getDataLayout());
    step = sum(step, scaled(of(index.getOperand()), static_cast<int64_t>(bytes)));
  }
  return step;
}

LaneStep LaneSteps::compute(const Instruction &instruction) const {
  if (const auto *call = dyn_cast<CallBase>(&instruction))
    return ofCall(*call);
  if (const auto *load = dyn_cast<LoadInst>(&instruction)) {
    const Value *address = load->getPointerOperand();
    return of(address).isUniform() && !isLocal(address) ? uniform : irregular;
  }
  if (instruction.isAtomic())
    return irregular;
  LaneStep widest = ofOperands(instruction);
  if (widest.isUniform() || widest.isIrregular())
    return widest;
  if (!instruction.getType()->isIntOrPtrTy())
    return irregular;

  LaneStep left = of(instruction.getOperand(0));
  bool isBinary = instruction.isBinaryOp();
  LaneStep right = isBinary ? of(instruction.getOperand(1)) : uniform;
  std::optional<int64_t> constant;
  if (const auto *number = isBinary ? dyn_cast<ConstantInt>(instruction.getOperand(1)) : nullptr)
    constant = number->getValue().trySExtValue();
  if (instruction.isShift() && constant)
    constant = int64_t{1} << std::clamp<int64_t>(*constant, 0, 32);

  switch (instruction.getOpcode()) {
  case Instruction::GetElementPtr:
    return ofElement(instruction);
  case Instruction::Add:
    return sum(left, right);
  case Instruction::Sub:
    return sum(left, scaled(right, -1));
  case Instruction::Mul:
  case Instruction::Shl:
    if (constant)
      return scaled(left, *constant);
    return left.isUniform() || right.isUniform() ? variable : irregular;
  case Instruction::SDiv:
  case Instruction::UDiv:
  case Instruction::AShr:
  case Instruction::LShr:
    return right.isUniform() ? divided(left, constant) : irregular;
  case Instruction::Xor:
    return left.isUniform() || right.isUniform() ? widest : irregular;
  case Instruction::Select:
    return larger(of(instruction.getOperand(1)), of(instruction.getOperand(2)));
  default:
    return widest;
  }
}

} // namespace memcuda
