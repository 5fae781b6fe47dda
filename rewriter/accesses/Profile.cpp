#include "rewriter/accesses/Profile.h"

#include "rewriter/accesses/OperationCounts.h"
#include "rewriter/accesses/Sharing.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace memcuda {
namespace {

using Place = abi::Profile::Place;

/// Past this many nodes, guards are dropped, since a launch of a new size evaluates them all.
constexpr size_t mostNodes = 400;

/// Copies nodes into a profile, and makes one unknown of all that a launch's scalars do not decide.
class NodeCopier {
public:
  NodeCopier(const Nodes &from, const std::vector<abi::Pointer> &pointers,
             std::vector<abi::Node> &to)
      : from(from), pointers(pointers), to(to) {
    to = {{.op = Op::Unknown, .width = 1}, {.op = Op::Constant, .width = 1, .value = 1}};
  }

  static constexpr NodeId unknown = 0;
  static constexpr NodeId always = 1;

  /// Gives a node whose value the runtime can compute, or `unknown`.
  NodeId value(NodeId id) { return isKnown(id) ? copy(id) : unknown; }

  /// Keeps the choices between unknown tests, from which the runtime finds a probability.
  NodeId guard(NodeId id) {
    if (to.size() > mostNodes)
      return unknown;
    if (isKnown(id) || from[id].op != Op::Select)
      return value(id);
    if (auto known = copies.find(id); known != copies.end())
      return known->second;
    return add(id, {Op::Select, 1, guard(from[id].a), guard(from[id].b), guard(from[id].c)});
  }

private:
  const abi::Pointer *pointerIn(const abi::Node &node) const {
    auto found = std::ranges::find(pointers, node.value, &abi::Pointer::offset);
    return node.op == Op::Argument && found != pointers.end() ? &*found : nullptr;
  }

  bool isKnown(NodeId id) {
    if (id == abi::none)
      return true;
    if (auto found = verdicts.find(id); found != verdicts.end())
      return found->second;
    const abi::Node &node = from[id];
    // Any address will do for a pointer, unless it is compared with another.
    const abi::Pointer *pointer = pointerIn(node);
    bool known = pointer ? std::ranges::count(pointers, pointer->family, &abi::Pointer::family) == 1
                         : from.unknownsOf(id).empty() && node.op != Op::Load &&
                               node.op != Op::Variable && isKnown(node.a) && isKnown(node.b) &&
                               isKnown(node.c);
    return verdicts[id] = known;
  }

  NodeId copy(NodeId id) {
    constexpr uint64_t someAddress = uint64_t{1} << 40;
    if (id == abi::none)
      return id;
    if (auto known = copies.find(id); known != copies.end())
      return known->second;
    const abi::Node &node = from[id];
    if (pointerIn(node))
      return add(id, {.op = Op::Constant, .width = node.width, .value = someAddress});
    return add(id, {node.op, node.width, copy(node.a), copy(node.b), copy(node.c), node.value});
  }

  NodeId add(NodeId id, const abi::Node &node) {
    to.push_back(node);
    return copies[id] = to.size() - 1;
  }

  const Nodes &from;
  const std::vector<abi::Pointer> &pointers;
  std::vector<abi::Node> &to;
  DenseMap<NodeId, NodeId> copies;
  DenseMap<NodeId, bool> verdicts;
};

class Profiler {
public:
  Profiler(const Function &kernel, Translator &translator,
           const std::vector<abi::Pointer> &pointers)
      : kernel(kernel), translator(translator), loops(translator.loopInfo()),
        numberedLoops(loops.getLoopsInPreorder()), steps(kernel),
        copier(translator.nodes, pointers, profile.nodes) {}

  abi::Profile build(const std::vector<Touch> &touches, const std::vector<abi::Loop> &described) {
    // The loops' tests matter most, so they get their nodes first.
    for (auto [loop, description] : zip_first(numberedLoops, described))
      profile.loops.push_back(describe(*loop, description));
    auto counts = countOperations(kernel, touches, loops, steps);
    for (const BasicBlock *block : ReversePostOrderTraversal<const Function *>(&kernel))
      addToStretch(locate(block), counts.lookup(block));
    for (auto [loop, repetition] : zip(numberedLoops, profile.loops))
      repetition.entry = places.lookup(before(loop->getHeader())).place;
    profile.hasCalls = any_of(instructions(kernel), [](const Instruction &instruction) {
      const auto *call = dyn_cast<CallBase>(&instruction);
      return call && !isLibraryCall(*call);
    });
    return std::move(profile);
  }

private:
  struct Located {
    Place place;
    /// What holds wherever the loop's iteration has got this far.
    Condition context = Conditions::always;
  };

  /// The nearest dominator that is in no loop which `block` is outside of.
  const BasicBlock *before(const BasicBlock *block) const {
    const DomTreeNode *node = translator.dominators.getNode(block)->getIDom();
    auto isInOtherLoop = [&] {
      const Loop *loop = loops.getLoopFor(node->getBlock());
      return loop && !loop->contains(block);
    };
    while (node && isInOtherLoop())
      node = node->getIDom();
    return node ? node->getBlock() : nullptr;
  }

  Place locate(const BasicBlock *block) {
    const Loop *loop = loops.getLoopFor(block);
    const BasicBlock *latch = loop ? loop->getLoopLatch() : nullptr;
    uint32_t number = loop ? find(numberedLoops, loop) - numberedLoops.begin() : abi::none;
    Located found = {{number, NodeCopier::always}, translator.reach(block)};
    bool isInEachIteration = loop && (block == loop->getHeader() || !latch ||
                                      translator.dominators.dominates(block, latch));
    const BasicBlock *dominator = before(block);
    if (dominator && !isInEachIteration && !translator.conditions.exhausted()) {
      Located outer = places.lookup(dominator);
      found.context = outer.context;
      Condition guard = translator.conditions.given(translator.reach(block), found.context);
      if (guard != Conditions::always) {
        found.place.guard = copier.guard(translator.conditions.toNode(guard));
        found.place.diverges = outer.place.diverges || steps.diverges(*dominator);
      }
    }
    places[block] = found;
    return found.place;
  }

  void addToStretch(const Place &place, const OperationCounts &counts) {
    auto [entry, isNew] = stretchNumbers.try_emplace(
        std::tuple(place.loop, place.guard, place.diverges), profile.stretches.size());
    if (isNew)
      profile.stretches.push_back({place, std::vector<float>(counts.size())});
    for (auto [total, count] : zip(profile.stretches[entry->second].operations, counts))
      total += count;
  }

  abi::Profile::Repetition describe(const Loop &loop, const abi::Loop &description) {
    abi::Profile::Repetition repetition;
    repetition.loop.complete = description.complete;
    for (abi::LoopTest test : description.tests) {
      test.comparison = copier.value(test.comparison);
      if (test.comparison == NodeCopier::unknown)
        repetition.loop.complete = false;
      else
        repetition.loop.tests.push_back(test);
    }
    SmallVector<BasicBlock *> exiting;
    loop.getExitingBlocks(exiting);
    repetition.runsOnce = exiting.size() == 1 && exiting.front() == loop.getLoopLatch();
    repetition.diverges =
        any_of(exiting, [&](const BasicBlock *block) { return steps.diverges(*block); });
    if (!repetition.loop.complete)
      repetition.span = spanOf(loop, exiting);
    return repetition;
  }

  /// The larger of where a geometric counter starts and what it is compared with.
  NodeId spanOf(const Loop &loop, ArrayRef<BasicBlock *> exiting) {
    const PHINode *counter = geometricCounter(loop);
    if (!counter || exiting.size() != 1 || !loop.getLoopPredecessor() ||
        !counter->getType()->isIntegerTy() || counter->getType()->getIntegerBitWidth() > 64)
      return abi::none;
    NodeId span = translator.value(counter->getIncomingValueForBlock(loop.getLoopPredecessor()));
    const auto &test = *cast<ICmpInst>(exiting.front()->getTerminator()->getOperand(0));
    for (const Value *limit : test.operand_values())
      if (loop.isLoopInvariant(limit))
        span = translator.nodes.binary(Op::MaxSigned, span, translator.value(limit));
    span = copier.value(span);
    return span == NodeCopier::unknown ? abi::none : span;
  }

  const Function &kernel;
  Translator &translator;
  const LoopInfo &loops;
  SmallVector<Loop *, 4> numberedLoops;
  LaneSteps steps;
  abi::Profile profile;
  NodeCopier copier;
  DenseMap<const BasicBlock *, Located> places;
  std::map<std::tuple<uint32_t, NodeId, bool>, size_t> stretchNumbers;
};

} // namespace

abi::Profile profileKernel(const Function &kernel, const std::vector<Touch> &touches,
                           Translator &translator, const std::vector<abi::Loop> &loops,
                           const std::vector<abi::Pointer> &pointers) {
  return Profiler(kernel, translator, pointers).build(touches, loops);
}

} // namespace memcuda
