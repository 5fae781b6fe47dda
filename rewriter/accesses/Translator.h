// Expresses a kernel's integers, addresses and control flow as nodes.
//
// A node stands for a value in one thread, and in one iteration of each loop around it. Whatever is
// not understood becomes an unknown, which covers every value.
#pragma once

#include "rewriter/accesses/Conditions.h"
#include "rewriter/accesses/Origins.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Operator.h"

namespace memcuda {

/// The unit's variables that a kernel never writes, with their numbers.
using ReadOnlyVariables = llvm::DenseMap<const llvm::Value *, uint32_t>;

class Translator {
public:
  /// Fills in `table.loops`.
  Translator(llvm::Function &function, abi::KernelTable &table, const Origins &origins,
             ReadOnlyVariables variables);

  /// For an integer of up to 64 bits, or a pointer, which counts as its address.
  NodeId value(const llvm::Value *value);
  /// When a thread gets to `block`, in the iterations that the loops' counters name.
  Condition reach(const llvm::BasicBlock *block) const { return reached.lookup(block); }
  /// The loops are numbered in preorder.
  const llvm::LoopInfo &loopInfo() const { return loops; }
  LoopSet loopsAround(const llvm::BasicBlock *block) const;
  /// After a loop, its counter stands for any of its iterations. This condition picks the last one
  /// of each loop that has ended before `block`, that `uses` depend on, and whose tests are known.
  Condition inLastIterations(llvm::SmallVector<NodeId> uses, const llvm::BasicBlock *block);
  /// The value that an unknown stands for, or null.
  const llvm::Value *sourceOf(NodeId unknown) const { return sources.lookup(unknown); }
  /// A new loop in `block` with `count` iterations. Gives its counter and its test.
  std::pair<NodeId, Condition> addCountedLoop(const llvm::BasicBlock *block, NodeId count);

  Nodes nodes;
  Conditions conditions{nodes};
  llvm::DominatorTree dominators;
  /// The kernel can end in a way that its branches do not show.
  bool hasHiddenExit = false;

private:
  // Translator.cpp: values.
  std::optional<NodeId> translate(const llvm::Value *value);
  std::optional<NodeId> operation(const llvm::Operator &operation);
  std::optional<NodeId> comparison(const llvm::ICmpInst &compare);
  NodeId compared(Op op, NodeId a, NodeId b);
  std::optional<NodeId> intrinsic(const llvm::CallBase &call);
  std::optional<NodeId> load(const llvm::LoadInst &load);
  std::optional<NodeId> lookUp(const llvm::LoadInst &load, const llvm::Value *object);
  std::optional<NodeId> elementOffset(const llvm::GEPOperator &element);
  NodeId unknown(const llvm::Value *value);
  unsigned widthOf(const llvm::Value *value) const;

  // ControlFlow.cpp: branches.
  void findReach();
  bool endsInFault(const llvm::BasicBlock *block) const;
  Condition branchCondition(const llvm::BasicBlock *from, const llvm::BasicBlock *to);
  Condition edge(const llvm::BasicBlock *from, const llvm::BasicBlock *to);
  Condition exitChoice(const llvm::Loop &loop, const llvm::BasicBlock *from,
                       const llvm::BasicBlock *to);
  NodeId merge(const llvm::PHINode &phi);
  bool canBound(NodeId atom, const llvm::Loop &loop) const;
  Condition passing(const std::vector<abi::LoopTest> &tests);
  void describeLoop(const llvm::Loop &loop);

  // Recurrences.cpp: values that a loop carries.
  struct Increment;
  std::optional<NodeId> recurrence(const llvm::PHINode &phi, const llvm::Loop &loop);
  std::optional<Increment> incrementOf(const llvm::Value *next, const llvm::PHINode &phi,
                                       const llvm::Loop &loop, unsigned depth);
  std::optional<NodeId> totalIncrement(const llvm::PHINode &phi, const llvm::Loop &loop);
  std::optional<NodeId> shrinking(const llvm::PHINode &phi, const llvm::Value *next, NodeId start);
  std::optional<NodeId> growing(const llvm::PHINode &phi, const llvm::Value *next, NodeId start,
                                const llvm::Loop &loop);
  std::optional<NodeId> earlier(const llvm::Value *wanted, const llvm::Loop &loop, unsigned steps);
  std::optional<NodeId> oneOfSeveral(const llvm::PHINode &phi, const llvm::Loop &loop);

  llvm::Function &function;
  abi::KernelTable &table;
  const Origins &origins;
  ReadOnlyVariables variables;
  llvm::LoopInfo loops;
  llvm::SmallVector<llvm::Loop *, 4> numberedLoops;
  llvm::DenseMap<const llvm::Loop *, uint32_t> loopNumbers;
  llvm::DenseMap<const llvm::Value *, NodeId> values;
  llvm::DenseMap<NodeId, const llvm::Value *> sources;
  llvm::DenseMap<const llvm::BasicBlock *, Condition> reached;
  std::map<std::tuple<const llvm::Loop *, const llvm::BasicBlock *, const llvm::BasicBlock *>,
           Condition>
      exitChoices;
  unsigned depth = 0;
};

} // namespace memcuda
