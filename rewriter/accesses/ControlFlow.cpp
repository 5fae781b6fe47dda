// When each block is reached, and what ends each loop.
#include "rewriter/accesses/Translator.h"

#include "rewriter/accesses/Touches.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace memcuda {
namespace {

bool mayEndThread(const Instruction &instruction) {
  const auto *call = dyn_cast<CallBase>(&instruction);
  if (!call)
    return false;
  const auto *assembly = dyn_cast<InlineAsm>(call->getCalledOperand());
  return call->getIntrinsicID() == Intrinsic::nvvm_exit || callsUnseenCode(instruction) ||
         (assembly && Regex("(^|[^[:alnum:]_.])(exit|ret) *;").match(assembly->getAsmString()));
}

} // namespace

/// After a fault a launch's results are unspecified, so an `assert` does not make a write unsure.
bool Translator::endsInFault(const BasicBlock *block) const {
  return !hasHiddenExit && isa<UnreachableInst>(block->getTerminator());
}

Condition Translator::branchCondition(const BasicBlock *from, const BasicBlock *to) {
  const Instruction *terminator = from->getTerminator();
  if (all_of(successors(from),
             [&](const BasicBlock *next) { return next == to || endsInFault(next); }))
    return Conditions::always;
  if (const auto *branch = dyn_cast<BranchInst>(terminator)) {
    Condition taken = conditions.of(value(branch->getCondition()));
    return branch->getSuccessor(0) == to ? taken : conditions.negation(taken);
  }

  const auto &choice = *cast<SwitchInst>(terminator);
  auto leadsThere = [&](const BasicBlock *next) {
    return next == to ? Conditions::always : Conditions::never;
  };
  if (choice.getCondition()->getType()->getIntegerBitWidth() > 64)
    return conditions.of(nodes.unknown(1, loopsAround(from)));
  NodeId chosen = value(choice.getCondition());
  Condition result = leadsThere(choice.getDefaultDest());
  for (const auto &arm : choice.cases()) {
    Condition matches = conditions.of(nodes.binary(Op::Equal, chosen, value(arm.getCaseValue())));
    result = conditions.choose(matches, leadsThere(arm.getCaseSuccessor()), result);
  }
  return result;
}

/// A loop is taken to end, by exactly one of its exits. Which one is unknown.
Condition Translator::exitChoice(const Loop &loop, const BasicBlock *from, const BasicBlock *to) {
  if (!exitChoices.contains({&loop, from, to})) {
    SmallVector<Loop::Edge> all;
    loop.getExitEdges(all);
    SmallSetVector<Loop::Edge, 4> exits(all.begin(), all.end());
    auto left = count_if(exits, [&](Loop::Edge exit) { return !endsInFault(exit.second); });
    LoopSet around = loopsAround(loop.getHeader());
    around.reset(loopNumbers.lookup(&loop));
    Condition rest = Conditions::always;
    for (auto [inside, outside] : exits) {
      bool faults = endsInFault(outside);
      Condition taken =
          !faults && --left == 0 ? Conditions::always : conditions.of(nodes.unknown(1, around));
      exitChoices[{&loop, inside, outside}] =
          conditions.both(faults ? Conditions::always : rest, taken);
      if (!faults)
        rest = conditions.both(rest, conditions.negation(taken));
    }
  }
  return exitChoices[{&loop, from, to}];
}

Condition Translator::edge(const BasicBlock *from, const BasicBlock *to) {
  const Loop *left = nullptr;
  for (const Loop *loop = loops.getLoopFor(from); loop && !loop->contains(to);
       loop = loop->getParentLoop())
    left = loop;
  if (left)
    return conditions.both(reach(left->getHeader()), exitChoice(*left, from, to));
  return conditions.both(reach(from), branchCondition(from, to));
}

void Translator::findReach() {
  hasHiddenExit = any_of(functionsFrom(function), [](const Function *part) {
    return any_of(instructions(*part), mayEndThread);
  });
  for (const BasicBlock *block : ReversePostOrderTraversal<const Function *>(&function)) {
    Condition any = block->isEntryBlock() ? Conditions::always : Conditions::never;
    for (const BasicBlock *from : predecessors(block))
      if (!dominators.dominates(block, from))
        any = conditions.either(any, edge(from, block));
    reached[block] = any;
  }
}

/// A value that depends on the way that control came.
NodeId Translator::merge(const PHINode &phi) {
  const BasicBlock *block = phi.getParent();
  std::optional<NodeId> result;
  Condition covered = Conditions::never;
  // A loop's step is looked at from its header, before the branches of its body are known.
  bool isAhead = any_of(phi.blocks(), [&](const BasicBlock *from) {
    return dominators.isReachableFromEntry(from) && !reached.contains(from);
  });
  for (auto [from, incoming] : zip(phi.blocks(), phi.incoming_values())) {
    if (isa<UndefValue>(incoming) || !dominators.isReachableFromEntry(from))
      continue;
    Condition came =
        isAhead ? conditions.of(nodes.unknown(1, loopsAround(block))) : edge(from, block);
    covered = isAhead ? Conditions::always : conditions.either(covered, came);
    NodeId arm = value(incoming);
    result = result ? nodes.select(conditions.toNode(conditions.given(came, covered)), arm, *result)
                    : arm;
  }
  return result ? *result : unknown(&phi);
}

/// What changes in unknown ways from one iteration to the next says nothing about the last one.
bool Translator::canBound(NodeId atom, const Loop &loop) const {
  for (NodeId unknownPart : nodes.unknownsOf(atom))
    if (nodes.loopsOf(unknownPart).test(loopNumbers.lookup(&loop)))
      return false;
  for (unsigned counted : nodes.countersOf(atom))
    if (loop.contains(numberedLoops[counted]->getParentLoop()))
      return false;
  return is_contained({Op::Equal, Op::LessSigned, Op::LessUnsigned}, nodes[atom].op);
}

Condition Translator::passing(const std::vector<abi::LoopTest> &tests) {
  Condition all = Conditions::always;
  for (abi::LoopTest test : tests) {
    Condition holds = conditions.of(test.comparison);
    all = conditions.both(all, test.expected ? holds : conditions.negation(holds));
  }
  return all;
}

void Translator::describeLoop(const Loop &loop) {
  abi::Loop description = {.complete = true};
  const BasicBlock *latch = loop.getLoopLatch();
  SmallVector<Loop::Edge> exits;
  loop.getExitEdges(exits);
  for (auto [from, to] : exits) {
    if (endsInFault(to))
      continue;
    if (!latch || loops.getLoopFor(from) != &loop || !dominators.dominates(from, latch)) {
      description.complete = false;
      continue;
    }
    Condition stays = conditions.negation(branchCondition(from, to));
    std::vector<abi::LoopTest> tests;
    for (auto [atom, expected] : conditions.implications(stays))
      if (canBound(atom, loop))
        tests.push_back({atom, expected});
    description.complete = description.complete && passing(tests) == stays;
    append_range(description.tests, tests);
  }
  description.complete = description.complete && !description.tests.empty();
  table.loops[loopNumbers.lookup(&loop)] = description;
}

Condition Translator::inLastIterations(SmallVector<NodeId> uses, const BasicBlock *block) {
  Condition last = Conditions::always;
  LoopSet seen;
  while (!uses.empty()) {
    LoopSet counters = nodes.countersOf(uses.pop_back_val()) - seen;
    seen |= counters;
    for (unsigned number : counters) {
      const abi::Loop &loop = table.loops[number];
      for (abi::LoopTest test : loop.tests)
        uses.push_back(test.comparison);
      if (number >= numberedLoops.size() || numberedLoops[number]->contains(block) ||
          !loop.complete)
        continue;
      // A loop that was never entered need not be able to end.
      Condition goesOn =
          conditions.both(reach(numberedLoops[number]->getHeader()), passing(loop.tests));
      uses.push_back(conditions.toNode(goesOn));
      last = conditions.both(last, conditions.negation(goesOn));
    }
  }
  return last;
}

std::pair<NodeId, Condition> Translator::addCountedLoop(const BasicBlock *block, NodeId count) {
  LoopSet around = loopsAround(block);
  NodeId counter = nodes.counter(table.loops.size(), around);
  NodeId test = nodes.binary(Op::LessUnsigned, counter, nodes.resize(count, 64, false));
  table.loops.push_back({{{test, true}}, true});
  return {counter, conditions.of(test)};
}

} // namespace memcuda
