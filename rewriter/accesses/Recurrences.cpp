// Values that a loop carries from one iteration to the next, in terms of its counter.
#include "rewriter/accesses/Translator.h"

#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace memcuda {
namespace {

/// The loop goes on only while `value` is below `limit`, or at it if the predicate allows that.
struct UpperLimit {
  const Value *value;
  CmpInst::Predicate predicate;
  const Value *limit;
};

std::optional<UpperLimit> upperLimitAt(const BasicBlock &block, const Loop &loop) {
  CmpPredicate predicate;
  Value *left = nullptr;
  Value *right = nullptr;
  BasicBlock *ifTrue = nullptr;
  BasicBlock *ifFalse = nullptr;
  if (!match(block.getTerminator(),
             m_Br(m_ICmp(predicate, m_Value(left), m_Value(right)), ifTrue, ifFalse)) ||
      loop.contains(ifTrue) == loop.contains(ifFalse) || ICmpInst::isEquality(predicate))
    return std::nullopt;
  UpperLimit test = {left, predicate, right};
  if (loop.contains(ifFalse))
    test.predicate = CmpInst::getInversePredicate(test.predicate);
  if (ICmpInst::isGT(test.predicate) || ICmpInst::isGE(test.predicate))
    test = {right, CmpInst::getSwappedPredicate(test.predicate), left};
  return loop.isLoopInvariant(test.limit) ? std::optional(test) : std::nullopt;
}

} // namespace

/// What one iteration adds: `fixed`, and then anything from 0 to `optional`.
struct Translator::Increment {
  NodeId fixed;
  uint64_t optional = 0;
};

std::optional<NodeId> Translator::recurrence(const PHINode &phi, const Loop &loop) {
  const BasicBlock *latch = loop.getLoopLatch();
  const BasicBlock *entry = loop.getLoopPredecessor();
  if (!latch || !entry)
    return std::nullopt;
  // A step that depends on the value itself finds this, and is then not the same each time.
  values[&phi] = unknown(&phi);
  NodeId start = value(phi.getIncomingValueForBlock(entry));
  const Value *next = phi.getIncomingValueForBlock(latch);
  LoopSet around = loopsAround(loop.getHeader());

  if (std::optional<Increment> step = incrementOf(next, phi, loop, 0)) {
    unsigned width = widthOf(&phi);
    NodeId count = nodes.counter(loopNumbers.lookup(&loop), around);
    NodeId added = nodes.binary(Op::Multiply, nodes.resize(count, width, false), step->fixed);
    if (nodes.constantValue(step->fixed) == 0)
      added = step->fixed;
    if (step->optional != 0) {
      NodeId most = nodes.binary(Op::Multiply, count, nodes.constant(64, step->optional));
      added = nodes.binary(Op::Add, added, nodes.resize(nodes.upTo(most, around), width, false));
    }
    return nodes.binary(Op::Add, start, added);
  }
  if (std::optional<NodeId> shrunk = shrinking(phi, next, start))
    return shrunk;
  if (std::optional<NodeId> grown = growing(phi, next, start, loop))
    return grown;
  return oneOfSeveral(phi, loop).value_or(values[&phi]);
}

std::optional<Translator::Increment> Translator::incrementOf(const Value *next, const PHINode &phi,
                                                             const Loop &loop, unsigned steps) {
  constexpr unsigned longestChain = 12;
  constexpr uint64_t largestOptional = 1 << 20;
  unsigned width = widthOf(&phi);
  if (next == &phi)
    return Increment{nodes.constant(width, 0)};
  const auto *instruction = dyn_cast<Instruction>(next);
  if (!instruction || !loop.contains(instruction) || steps > longestChain ||
      !next->getType()->isIntOrPtrTy() || widthOf(next) < width || widthOf(next) > 64)
    return std::nullopt;
  auto through = [&](const Value *operand) { return incrementOf(operand, phi, loop, steps + 1); };
  auto plus = [&](Increment step, Op op, std::optional<NodeId> term) -> std::optional<Increment> {
    if (!term || nodes.loopsOf(*term).test(loopNumbers.lookup(&loop)))
      return std::nullopt;
    return Increment{nodes.binary(op, step.fixed, nodes.resize(*term, width, false)),
                     step.optional};
  };

  // Arithmetic in a wider type is the same arithmetic in the low bits.
  if (isa<TruncInst, ZExtInst, SExtInst, FreezeInst>(instruction))
    return through(instruction->getOperand(0));
  if (const auto *element = dyn_cast<GEPOperator>(instruction)) {
    std::optional<Increment> base = through(element->getPointerOperand());
    return base ? plus(*base, Op::Add, elementOffset(*element)) : std::nullopt;
  }
  bool subtracts = instruction->getOpcode() == Instruction::Sub;
  if (subtracts || match(instruction, m_AddLike(m_Value(), m_Value()))) {
    for (unsigned side = 0; side < (subtracts ? 1 : 2); ++side) {
      std::optional<Increment> base = through(instruction->getOperand(side));
      if (!base)
        continue;
      const Value *term = instruction->getOperand(1 - side);
      if (const auto *flag = dyn_cast<ZExtInst>(term);
          flag && !subtracts && flag->getSrcTy()->isIntegerTy(1))
        return Increment{base->fixed, base->optional + 1};
      return plus(*base, subtracts ? Op::Subtract : Op::Add, value(term));
    }
    return std::nullopt;
  }

  if (const auto *carried = dyn_cast<PHINode>(instruction);
      carried && loops.isLoopHeader(carried->getParent())) {
    const Loop &inner = *loops.getLoopFor(carried->getParent());
    std::optional<NodeId> total = &inner == &loop ? std::nullopt : totalIncrement(*carried, inner);
    std::optional<Increment> base =
        total ? through(carried->getIncomingValueForBlock(inner.getLoopPredecessor()))
              : std::nullopt;
    return base ? plus(*base, Op::Add, total) : std::nullopt;
  }

  // Paths that meet must add the same, or small constants.
  if (!isa<SelectInst, PHINode>(instruction))
    return std::nullopt;
  std::optional<Increment> merged;
  for (const Value *arm :
       drop_begin(instruction->operands(), isa<SelectInst>(instruction) ? 1 : 0)) {
    std::optional<Increment> step = incrementOf(arm, phi, loop, steps + 3);
    if (!step)
      return std::nullopt;
    merged = merged.value_or(*step);
    if (merged->fixed == step->fixed) {
      merged->optional = std::max(merged->optional, step->optional);
      continue;
    }
    uint64_t first = nodes.constantValue(merged->fixed).value_or(UINT64_MAX);
    uint64_t second = nodes.constantValue(step->fixed).value_or(UINT64_MAX);
    if (std::max(first, second) > largestOptional)
      return std::nullopt;
    uint64_t least = std::min(first, second);
    merged = {nodes.constant(width, least),
              std::max(first + merged->optional, second + step->optional) - least};
  }
  return merged;
}

/// What a plain counting loop adds to `phi` from its start to its end.
std::optional<NodeId> Translator::totalIncrement(const PHINode &phi, const Loop &loop) {
  const BasicBlock *header = loop.getHeader();
  const BasicBlock *latch = loop.getLoopLatch();
  const BasicBlock *entry = loop.getLoopPredecessor();
  std::optional<UpperLimit> test = upperLimitAt(*header, loop);
  const auto *index = test ? dyn_cast<PHINode>(test->value) : nullptr;
  if (!latch || !entry || loop.getExitingBlock() != header || !index ||
      index->getParent() != header || widthOf(index) > 64 ||
      !match(index->getIncomingValueForBlock(latch), m_AddLike(m_Specific(index), m_One())))
    return std::nullopt;
  std::optional<Increment> step = incrementOf(phi.getIncomingValueForBlock(latch), phi, loop, 0);
  if (!step || step->optional != 0)
    return std::nullopt;

  NodeId first = value(index->getIncomingValueForBlock(entry));
  NodeId one = nodes.constant(widthOf(index), CmpInst::isNonStrictPredicate(test->predicate));
  NodeId end = nodes.binary(Op::Add, value(test->limit), one);
  end = nodes.binary(CmpInst::isSigned(test->predicate) ? Op::MaxSigned : Op::MaxUnsigned, first,
                     end);
  NodeId count = nodes.resize(nodes.binary(Op::Subtract, end, first), widthOf(&phi), false);
  return nodes.binary(Op::Multiply, count, step->fixed);
}

/// `size /= 2` stays between its start and zero.
std::optional<NodeId> Translator::shrinking(const PHINode &phi, const Value *next, NodeId start) {
  LoopSet around = loopsAround(phi.getParent());
  if (match(next, m_LShr(m_Specific(&phi), m_Value())) ||
      match(next, m_UDiv(m_Specific(&phi), m_Value())))
    return nodes.upTo(start, around);
  if (!match(next, m_AShr(m_Specific(&phi), m_Value())) &&
      !match(next, m_SDiv(m_Specific(&phi), m_StrictlyPositive())))
    return std::nullopt;
  NodeId zero = nodes.constant(widthOf(&phi), 0);
  NodeId low = nodes.binary(Op::MinSigned, start, zero);
  NodeId distance = nodes.binary(Op::Subtract, nodes.binary(Op::MaxSigned, start, zero), low);
  return nodes.binary(Op::Add, low, nodes.upTo(distance, around));
}

/// `size *= 2` stays between its start and twice the loop's limit, if that much fits its type.
std::optional<NodeId> Translator::growing(const PHINode &phi, const Value *next, NodeId start,
                                          const Loop &loop) {
  unsigned width = widthOf(&phi);
  const APInt *constant = nullptr;
  uint64_t factor = 0;
  if (match(next, m_Shl(m_Specific(&phi), m_APInt(constant))) && constant->ult(width - 1))
    factor = uint64_t{1} << constant->getZExtValue();
  else if (match(next, m_Mul(m_Specific(&phi), m_StrictlyPositive(constant))))
    factor = constant->getZExtValue();
  else
    return std::nullopt;

  const Value *limit = nullptr;
  for (const BasicBlock *block : loop.blocks())
    if (std::optional<UpperLimit> test = upperLimitAt(*block, loop);
        test && (test->value == &phi || test->value == next) &&
        dominators.dominates(block, loop.getLoopLatch()))
      limit = test->limit;
  if (!limit)
    return std::nullopt;
  NodeId largest = nodes.binary(Op::MaxUnsigned, start, value(limit));
  NodeId fits =
      nodes.binary(Op::LessUnsigned, largest, nodes.constant(width, maxIntN(width) / factor));
  NodeId last = nodes.binary(Op::Multiply, largest, nodes.constant(width, factor));
  NodeId distance = nodes.select(fits, nodes.binary(Op::Subtract, last, start),
                                 nodes.constant(width, UINT64_MAX));
  return nodes.binary(Op::Add, start, nodes.upTo(distance, loopsAround(phi.getParent())));
}

/// Covers whatever `wanted` was in the iterations before this one.
std::optional<NodeId> Translator::earlier(const Value *wanted, const Loop &loop, unsigned steps) {
  constexpr unsigned longestChain = 4;
  if (!wanted->getType()->isIntOrPtrTy() || widthOf(wanted) > 64 || steps > longestChain)
    return std::nullopt;
  if (loop.isLoopInvariant(wanted))
    return value(wanted);
  const auto &instruction = *cast<Instruction>(wanted);
  unsigned width = widthOf(wanted);
  LoopSet around = loopsAround(loop.getHeader());
  auto operand = [&](unsigned index) {
    return earlier(instruction.getOperand(index), loop, steps + 1);
  };

  if (const auto *index = dyn_cast<PHINode>(wanted)) {
    std::optional<Increment> step;
    if (index->getParent() == loop.getHeader())
      step = incrementOf(index->getIncomingValueForBlock(loop.getLoopLatch()), *index, loop, 0);
    if (!step || step->optional != 0)
      return std::nullopt;
    NodeId one = nodes.constant(64, 1);
    NodeId count = nodes.counter(loopNumbers.lookup(&loop), around);
    NodeId last = nodes.binary(Op::Subtract, nodes.binary(Op::MaxUnsigned, count, one), one);
    NodeId iteration = nodes.resize(nodes.upTo(last, around), width, false);
    NodeId start = value(index->getIncomingValueForBlock(loop.getLoopPredecessor()));
    return nodes.binary(Op::Add, start, nodes.binary(Op::Multiply, iteration, step->fixed));
  }
  if (isa<TruncInst, ZExtInst, SExtInst>(wanted)) {
    std::optional<NodeId> source = operand(0);
    return source ? std::optional(nodes.resize(*source, width, isa<SExtInst>(wanted))) : source;
  }

  static const DenseMap<unsigned, Op> limiting = {{Instruction::URem, Op::RemainderUnsigned},
                                                  {Instruction::SRem, Op::RemainderSigned},
                                                  {Instruction::And, Op::And}};
  if (auto found = limiting.find(instruction.getOpcode()); found != limiting.end()) {
    for (unsigned side = found->second == Op::And ? 0 : 1; side < 2; ++side)
      if (const Value *limit = instruction.getOperand(side); loop.isLoopInvariant(limit))
        return nodes.binary(found->second, nodes.unknown(width, around), value(limit));
    return std::nullopt;
  }
  if (!match(wanted, m_AddLike(m_Value(), m_Value())))
    return std::nullopt;
  std::optional<NodeId> first = operand(0);
  std::optional<NodeId> second = first ? operand(1) : std::nullopt;
  return second ? std::optional(nodes.binary(Op::Add, *first, *second)) : std::nullopt;
}

/// The loop only passes around values whose range is known: swapped buffers, the place of the best
/// element so far, or a slot that wraps around its table.
std::optional<NodeId> Translator::oneOfSeveral(const PHINode &phi, const Loop &loop) {
  constexpr size_t mostValues = 16;
  SmallSetVector<const Value *, 8> seen;
  SmallVector<NodeId> choices;
  seen.insert(&phi);
  for (size_t index = 0; index < seen.size(); ++index) {
    const auto *instruction = dyn_cast<Instruction>(seen[index]);
    if (std::optional<NodeId> known = index == 0 ? std::nullopt : earlier(seen[index], loop, 0))
      choices.push_back(*known);
    else if (isa_and_nonnull<SelectInst, PHINode>(instruction) && seen.size() < mostValues)
      seen.insert_range(drop_begin(instruction->operands(), isa<SelectInst>(instruction) ? 1 : 0));
    else
      return std::nullopt;
  }
  NodeId result = choices.pop_back_val();
  for (NodeId other : choices)
    result = nodes.select(nodes.unknown(1, loopsAround(loop.getHeader())), other, result);
  return result;
}

} // namespace memcuda
