// When each block is reached, and what ends each loop.
#include "rewriter/accesses/Translator.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace memcuda {
namespace {

bool endsThread(const Instruction &instruction) {
  const auto *call = dyn_cast<CallBase>(&instruction);
  if (!call)
    return false;
  const auto *assembly = dyn_cast<InlineAsm>(call->getCalledOperand());
  return call->getIntrinsicID() == Intrinsic::nvvm_exit ||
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
  hasHiddenExit = any_of(instructions(function), endsThread);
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
  for (auto [from, incoming] : zip(phi.blocks(), phi.incoming_values())) {
    if (isa<UndefValue>(incoming) || !dominators.isReachableFromEntry(from))
      continue;
    Condition came = edge(from, block);
    covered = conditions.either(covered, came);
    NodeId arm = value(incoming);
    result = result ? nodes.select(conditions.toNode(conditions.given(came, covered)), arm, *result)
                    : arm;
  }
  return result ? *result : unknown(&phi);
}

void Translator::describeLoop(const Loop &loop) {
  abi::Loop description = {.complete = true};
  const BasicBlock *latch = loop.getLoopLatch();
  LoopSet around = loopsAround(loop.getHeader());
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
    Condition described = Conditions::always;
    for (auto [atom, expected] : conditions.implications(stays)) {
      Op op = nodes[atom].op;
      bool compares = op == Op::Equal || op == Op::LessSigned || op == Op::LessUnsigned;
      // An unknown that changes from one iteration to the next says nothing about the last one.
      bool steady = true;
      for (NodeId unknownPart : nodes.unknownsOf(atom))
        steady = steady && !nodes.loopsOf(unknownPart).test(loopNumbers.lookup(&loop));
      if (!compares || !steady || !around.contains(nodes.loopsOf(atom)))
        continue;
      description.tests.push_back({atom, expected});
      Condition passes = conditions.of(atom);
      described = conditions.both(described, expected ? passes : conditions.negation(passes));
    }
    description.complete = description.complete && described == stays;
  }
  description.complete = description.complete && !description.tests.empty();
  table.loops[loopNumbers.lookup(&loop)] = description;
}

std::pair<NodeId, Condition> Translator::addCountedLoop(const BasicBlock *block, NodeId count) {
  LoopSet around = loopsAround(block);
  NodeId counter = nodes.counter(table.loops.size(), around);
  NodeId test = nodes.binary(Op::LessUnsigned, counter, nodes.resize(count, 64, false));
  table.loops.push_back({{{test, true}}, true});
  return {counter, conditions.of(test)};
}

} // namespace memcuda
