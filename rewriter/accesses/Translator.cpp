#include "rewriter/accesses/Translator.h"

#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/Support/KnownBits.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace llvm;

namespace memcuda {
namespace {

/// Longer chains of arithmetic are cut off by an unknown, which bounds the recursion here and at
/// run time.
constexpr unsigned deepestExpression = 256;
/// A table of up to this many entries is followed entry by entry.
constexpr uint64_t largestTable = 32;

bool isScalar(const Type *type) {
  return type->isPointerTy() || (type->isIntegerTy() && type->getIntegerBitWidth() <= 64);
}

std::optional<Op> binaryOp(unsigned opcode) {
  static const DenseMap<unsigned, Op> ops = {{Instruction::Add, Op::Add},
                                             {Instruction::Sub, Op::Subtract},
                                             {Instruction::Mul, Op::Multiply},
                                             {Instruction::SDiv, Op::DivideSigned},
                                             {Instruction::UDiv, Op::DivideUnsigned},
                                             {Instruction::SRem, Op::RemainderSigned},
                                             {Instruction::URem, Op::RemainderUnsigned},
                                             {Instruction::Shl, Op::ShiftLeft},
                                             {Instruction::AShr, Op::ShiftRightSigned},
                                             {Instruction::LShr, Op::ShiftRightUnsigned},
                                             {Instruction::And, Op::And},
                                             {Instruction::Or, Op::Or},
                                             {Instruction::Xor, Op::Xor}};
  auto found = ops.find(opcode);
  return found == ops.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::pair<Op, unsigned>> builtinVariable(Intrinsic::ID id) {
  using namespace Intrinsic;
  constexpr std::array<std::pair<Op, std::array<ID, 3>>, 4> builtins = {{
      {Op::ThreadIndex,
       {nvvm_read_ptx_sreg_tid_x, nvvm_read_ptx_sreg_tid_y, nvvm_read_ptx_sreg_tid_z}},
      {Op::BlockIndex,
       {nvvm_read_ptx_sreg_ctaid_x, nvvm_read_ptx_sreg_ctaid_y, nvvm_read_ptx_sreg_ctaid_z}},
      {Op::BlockSize,
       {nvvm_read_ptx_sreg_ntid_x, nvvm_read_ptx_sreg_ntid_y, nvvm_read_ptx_sreg_ntid_z}},
      {Op::GridSize,
       {nvvm_read_ptx_sreg_nctaid_x, nvvm_read_ptx_sreg_nctaid_y, nvvm_read_ptx_sreg_nctaid_z}},
  }};
  for (const auto &[op, axes] : builtins)
    if (const auto *axis = find(axes, id); axis != axes.end())
      return std::pair<Op, unsigned>(op, axis - axes.begin());
  return std::nullopt;
}

} // namespace

Translator::Translator(Function &function, abi::KernelTable &table, const Origins &origins,
                       ReadOnlyVariables variables)
    : dominators(function), function(function), table(table), origins(origins),
      variables(std::move(variables)), loops(dominators),
      numberedLoops(loops.getLoopsInPreorder()) {
  for (const Loop *loop : numberedLoops) {
    loopNumbers[loop] = table.loops.size();
    table.loops.emplace_back();
  }
  findReach();
  for (const Loop *loop : numberedLoops)
    describeLoop(*loop);
}

LoopSet Translator::loopsAround(const BasicBlock *block) const {
  LoopSet around;
  for (const Loop *loop = loops.getLoopFor(block); loop; loop = loop->getParentLoop())
    around.set(loopNumbers.lookup(loop));
  return around;
}

unsigned Translator::widthOf(const Value *value) const {
  return value->getType()->isPointerTy() ? 64 : value->getType()->getIntegerBitWidth();
}

NodeId Translator::unknown(const Value *value) {
  const auto *instruction = dyn_cast<Instruction>(value);
  LoopSet around = instruction ? loopsAround(instruction->getParent()) : LoopSet();
  unsigned width = widthOf(value);
  NodeId node = nodes.unknown(width, around);
  if (value->getType()->isIntegerTy() && width > 1) {
    APInt largest = computeKnownBits(value, function.getDataLayout()).getMaxValue();
    if (largest.isNonNegative())
      node = nodes.upTo(nodes.constant(width, largest.getZExtValue()), around);
  }
  sources[node] = value;
  return node;
}

NodeId Translator::value(const Value *value) {
  assert(isScalar(value->getType()));
  if (auto known = values.find(value); known != values.end())
    return known->second;
  std::optional<NodeId> node;
  if (SaveAndRestore deeper(depth, depth + 1); depth <= deepestExpression)
    node = translate(value);
  NodeId result = node && nodes.depthOf(*node) <= deepestExpression ? *node : unknown(value);
  return values[value] = result;
}

std::optional<NodeId> Translator::translate(const Value *value) {
  if (const auto *constant = dyn_cast<ConstantInt>(value))
    return nodes.constant(widthOf(value), constant->getZExtValue());
  if (isa<ConstantPointerNull>(value))
    return nodes.constant(64, 0);
  if (const auto *parameter = dyn_cast<Argument>(value); parameter && !parameter->hasByValAttr())
    return nodes.leaf(Op::Argument, widthOf(value), table.parameters[parameter->getArgNo()].offset);
  if (const auto *phi = dyn_cast<PHINode>(value)) {
    if (loops.isLoopHeader(phi->getParent()))
      return recurrence(*phi, *loops.getLoopFor(phi->getParent()));
    return merge(*phi);
  }
  if (const auto *loaded = dyn_cast<LoadInst>(value))
    return load(*loaded);
  if (const auto *call = dyn_cast<CallBase>(value))
    return intrinsic(*call);
  const auto *generic = dyn_cast<Operator>(value);
  if (generic && all_of(generic->operands(), [](const Value *v) { return isScalar(v->getType()); }))
    return operation(*generic);
  return std::nullopt;
}

std::optional<NodeId> Translator::operation(const Operator &operation) {
  auto operand = [&](unsigned index) { return value(operation.getOperand(index)); };
  unsigned opcode = operation.getOpcode();
  if (std::optional<Op> op = binaryOp(opcode)) {
    NodeId a = operand(0);
    NodeId b = operand(1);
    const auto *disjoint = dyn_cast<PossiblyDisjointInst>(&operation);
    const auto *constant = dyn_cast<ConstantInt>(operation.getOperand(1));
    if (nodes[a].width > 1 && op == Op::Xor && constant && constant->isMinusOne())
      return nodes.binary(Op::Subtract, b, a);
    bool adds = nodes[a].width > 1 && disjoint && disjoint->isDisjoint();
    return nodes.binary(adds ? Op::Add : *op, a, b);
  }
  switch (opcode) {
  case Instruction::Trunc:
  case Instruction::ZExt:
  case Instruction::SExt:
  case Instruction::PtrToInt:
  case Instruction::IntToPtr:
  case Instruction::BitCast:
  case Instruction::AddrSpaceCast:
  case Instruction::Freeze:
    return nodes.resize(operand(0), widthOf(&operation), opcode == Instruction::SExt);
  case Instruction::Select: {
    NodeId condition = operand(0);
    NodeId ifTrue = operand(1);
    return nodes.select(condition, ifTrue, operand(2));
  }
  case Instruction::ICmp:
    return comparison(cast<ICmpInst>(operation));
  case Instruction::GetElementPtr: {
    NodeId base = operand(0);
    std::optional<NodeId> offset = elementOffset(cast<GEPOperator>(operation));
    return offset ? std::optional(nodes.binary(Op::Add, base, *offset)) : std::nullopt;
  }
  default:
    return std::nullopt;
  }
}

std::optional<NodeId> Translator::elementOffset(const GEPOperator &element) {
  SmallMapVector<Value *, APInt, 4> indices;
  APInt fixed(64, 0);
  if (!element.collectOffset(function.getDataLayout(), 64, indices, fixed))
    return std::nullopt;
  NodeId sum = nodes.constant(64, 0);
  for (const auto &[index, scale] : indices) {
    if (!isScalar(index->getType()))
      return std::nullopt;
    NodeId wide = nodes.resize(value(index), 64, true);
    sum = nodes.binary(Op::Add, sum,
                       nodes.binary(Op::Multiply, wide, nodes.constant(64, scale.getZExtValue())));
  }
  return nodes.binary(Op::Add, sum, nodes.constant(64, fixed.getZExtValue()));
}

std::optional<NodeId> Translator::comparison(const ICmpInst &compare) {
  NodeId a = value(compare.getOperand(0));
  NodeId b = value(compare.getOperand(1));
  CmpInst::Predicate predicate = compare.getPredicate();
  bool negated = predicate == CmpInst::ICMP_NE || CmpInst::isNonStrictPredicate(predicate);
  if (negated)
    predicate = CmpInst::getInversePredicate(predicate);
  if (ICmpInst::isGT(predicate))
    std::swap(a, b);
  Op less = compare.isSigned() ? Op::LessSigned : Op::LessUnsigned;
  NodeId atom = compared(compare.isEquality() ? Op::Equal : less, a, b);
  return negated ? nodes.negation(atom) : atom;
}

/// Takes apart a test of two values at once, which the optimiser makes of `x >= 0 && y >= 0`.
NodeId Translator::compared(Op op, NodeId a, NodeId b) {
  NodeId no = nodes.truth(false);
  NodeId yes = nodes.truth(true);
  const abi::Node left = nodes[a];
  auto isMerged = [&](NodeId id) {
    return (nodes[id].op == Op::Or || nodes[id].op == Op::And) && !nodes.constantValue(nodes[id].b);
  };
  if (op == Op::LessSigned && isMerged(b) && a == nodes.constant(left.width, UINT64_MAX))
    return nodes.negation(compared(op, b, nodes.constant(left.width, 0)));
  std::optional<uint64_t> limit = nodes.constantValue(b);
  if (op == Op::LessUnsigned && isMerged(b) && left.op == Op::Constant && isMask_64(left.value) &&
      left.value != maxUIntN(left.width))
    return nodes.negation(compared(op, b, nodes.constant(left.width, left.value + 1)));
  bool testsSign = op == Op::LessSigned && limit == 0;
  bool testsHighBits = (op == Op::Equal && limit == 0) ||
                       (op == Op::LessUnsigned && isPowerOf2_64(limit.value_or(0)));
  if (!isMerged(a) || !(testsSign || (testsHighBits && left.op == Op::Or)))
    return nodes.binary(op, a, b);
  NodeId first = compared(op, left.a, b);
  NodeId second = compared(op, left.b, b);
  return testsSign && left.op == Op::Or ? nodes.select(first, yes, second)
                                        : nodes.select(first, second, no);
}

std::optional<NodeId> Translator::intrinsic(const CallBase &call) {
  Intrinsic::ID id = call.getIntrinsicID();
  if (auto builtin = builtinVariable(id))
    return nodes.leaf(builtin->first, 32, builtin->second);
  auto withOperands = [&](Op op) {
    NodeId first = value(call.getArgOperand(0));
    return nodes.binary(op, first, value(call.getArgOperand(1)));
  };
  switch (id) {
  case Intrinsic::smin:
    return withOperands(Op::MinSigned);
  case Intrinsic::smax:
    return withOperands(Op::MaxSigned);
  case Intrinsic::umin:
    return withOperands(Op::MinUnsigned);
  case Intrinsic::umax:
    return withOperands(Op::MaxUnsigned);
  case Intrinsic::usub_sat: {
    NodeId larger = withOperands(Op::MaxUnsigned);
    return nodes.binary(Op::Subtract, larger, value(call.getArgOperand(1)));
  }
  case Intrinsic::abs: {
    NodeId operand = value(call.getArgOperand(0));
    NodeId opposite = nodes.binary(Op::Subtract, nodes.constant(widthOf(&call), 0), operand);
    return nodes.binary(Op::MaxSigned, operand, opposite);
  }
  case Intrinsic::ptrmask:
    return withOperands(Op::And);
  case Intrinsic::nvvm_read_ptx_sreg_warpsize:
    return nodes.constant(32, 32);
  case Intrinsic::nvvm_read_ptx_sreg_laneid: {
    NodeId thread = nodes.constant(32, 0);
    for (unsigned axis : {2, 1, 0}) {
      thread = nodes.binary(Op::Multiply, thread, nodes.leaf(Op::BlockSize, 32, axis));
      thread = nodes.binary(Op::Add, thread, nodes.leaf(Op::ThreadIndex, 32, axis));
    }
    return nodes.binary(Op::And, thread, nodes.constant(32, 31));
  }
  default:
    return std::nullopt;
  }
}

std::optional<NodeId> Translator::load(const LoadInst &load) {
  Origin origin = origins.of(load.getPointerOperand());
  if (!load.isSimple() || widthOf(&load) % 8 != 0 || origin.foreign || !origin.loadedFrom.empty())
    return std::nullopt;
  if (origin.pointers.empty() && origin.objects.size() == 1)
    return lookUp(load, origin.objects.front());
  if (!origin.objects.empty() || load.getType()->isPointerTy())
    return std::nullopt;
  NodeId address = value(load.getPointerOperand());
  return nodes.isUniform(address) ? std::optional(nodes.load(widthOf(&load), address))
                                  : std::nullopt;
}

/// A load from a struct parameter, a constant table, or a variable that the kernel does not write.
std::optional<NodeId> Translator::lookUp(const LoadInst &load, const Value *object) {
  const DataLayout &layout = function.getDataLayout();
  NodeId offset = nodes.constant(64, 0);
  const Value *address = load.getPointerOperand()->stripPointerCasts();
  while (address != object) {
    const auto *element = dyn_cast<GEPOperator>(address);
    std::optional<NodeId> step = element ? elementOffset(*element) : std::nullopt;
    if (!step)
      return std::nullopt;
    offset = nodes.binary(Op::Add, offset, *step);
    address = element->getPointerOperand()->stripPointerCasts();
  }

  unsigned width = widthOf(&load);
  const auto *parameter = dyn_cast<Argument>(object);
  const auto *global = dyn_cast<GlobalVariable>(object);
  bool isTable = global && global->isConstant() && global->hasDefinitiveInitializer();
  if (!parameter && (load.getType()->isPointerTy() || (!isTable && !variables.contains(object))))
    return std::nullopt;
  auto inVariable = [&](NodeId place) {
    NodeId start = nodes.leaf(Op::Variable, 64, variables.lookup(object));
    return nodes.load(width, nodes.binary(Op::Add, start, place));
  };
  auto entryAt = [&](uint64_t place) {
    if (parameter)
      return nodes.leaf(Op::Argument, width,
                        table.parameters[parameter->getArgNo()].offset + place);
    if (!isTable)
      return inVariable(nodes.constant(64, place));
    Constant *entry = ConstantFoldLoadFromConst(const_cast<Constant *>(global->getInitializer()),
                                                load.getType(), APInt(64, place), layout);
    return entry ? value(entry) : unknown(&load);
  };

  uint64_t bytes =
      layout.getTypeAllocSize(parameter ? parameter->getParamByValType() : global->getValueType());
  uint64_t each = width / 8;
  if (std::optional<uint64_t> fixed = nodes.constantValue(offset))
    return *fixed < bytes && *fixed + each <= bytes ? std::optional(entryAt(*fixed)) : std::nullopt;
  if (!parameter && !isTable && nodes.isUniform(offset))
    return inVariable(offset);
  if (bytes < each || bytes / each > largestTable || load.getAlign().value() < each)
    return std::nullopt;
  uint64_t place = (bytes / each - 1) * each;
  NodeId result = entryAt(place);
  while (place > 0) {
    NodeId before = nodes.binary(Op::LessSigned, offset, nodes.constant(64, place));
    place -= each;
    result = nodes.select(before, entryAt(place), result);
  }
  return result;
}

} // namespace memcuda
