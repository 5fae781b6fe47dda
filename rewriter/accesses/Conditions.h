// Boolean functions of comparisons, as binary decision diagrams. Equal functions are equal values,
// so the two arms of an `if` add up to "always" however the branches were arranged.
#pragma once

#include "rewriter/accesses/Nodes.h"

#include "llvm/ADT/DenseMap.h"

namespace memcuda {

using Condition = uint32_t;

class Conditions {
public:
  static constexpr Condition never = 0;
  static constexpr Condition always = 1;

  explicit Conditions(Nodes &nodes) : nodes(nodes) {}

  /// Takes apart a node of width 1. What cannot be taken apart is an atom.
  Condition of(NodeId node);
  NodeId toNode(Condition condition);

  Condition choose(Condition test, Condition ifTrue, Condition ifFalse);
  Condition both(Condition a, Condition b) { return choose(a, b, never); }
  Condition either(Condition a, Condition b) { return choose(a, always, b); }
  Condition negation(Condition a) { return choose(a, never, always); }

  using AtomFilter = llvm::function_ref<bool(NodeId)>;
  /// Holds where `condition` does for some values of the selected atoms.
  Condition forSome(Condition condition, AtomFilter selected);
  Condition forAll(Condition condition, AtomFilter selected);
  /// A condition that equals `condition` wherever `context` holds, and is usually smaller.
  Condition given(Condition condition, Condition context);

  /// The atoms that have one value wherever `condition` holds.
  std::vector<std::pair<NodeId, bool>> implications(Condition condition);
  /// The atoms and their values in each way that `condition` can hold, or none if there are more
  /// than `most` ways.
  std::vector<std::vector<std::pair<NodeId, bool>>> ways(Condition condition, size_t most) const;

  /// Once the budget is spent, new results are arbitrary.
  bool exhausted() const { return results.size() > budget; }

private:
  static constexpr size_t budget = 1 << 20;

  struct Decision {
    NodeId atom;
    Condition ifTrue;
    Condition ifFalse;
  };

  Condition decision(NodeId atom, Condition ifTrue, Condition ifFalse);
  Condition branch(Condition condition, NodeId atom, bool value) const;
  Condition forSome(Condition condition, AtomFilter selected,
                    llvm::DenseMap<Condition, Condition> &done);

  Nodes &nodes;
  /// Atoms are ordered by their nodes' numbers, which follow the program.
  std::vector<Decision> decisions = {{abi::none, never, never}, {abi::none, always, always}};
  llvm::DenseMap<std::tuple<NodeId, Condition, Condition>, Condition> unique;
  llvm::DenseMap<std::tuple<Condition, Condition, Condition>, Condition> results;
  llvm::DenseMap<std::pair<Condition, Condition>, Condition> simplified;
  llvm::DenseMap<NodeId, Condition> fromNodes;
  llvm::DenseMap<Condition, NodeId> toNodes;
};

} // namespace memcuda
