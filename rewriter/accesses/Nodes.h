// Builds a table's nodes, each distinct one once, and remembers what each varies with.
#pragma once

#include "runtime/abi/KernelTable.h"

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/SparseBitVector.h"

#include <map>
#include <optional>

namespace memcuda {

using abi::NodeId;
using abi::Op;

/// Loops, by their numbers in the table.
using LoopSet = llvm::SparseBitVector<>;

class Nodes {
public:
  const abi::Node &operator[](NodeId id) const { return nodes[id]; }
  const std::vector<abi::Node> &all() const { return nodes; }

  NodeId constant(unsigned width, uint64_t value);
  NodeId truth(bool value) { return constant(1, value); }
  /// An argument, a variable's address or a built-in variable.
  NodeId leaf(Op op, unsigned width, uint64_t value);
  // `loops` are the loops around the place where the value is computed.
  NodeId counter(uint32_t loop, const LoopSet &loops);
  NodeId unknown(unsigned width, const LoopSet &loops);
  NodeId upTo(NodeId limit, const LoopSet &loops);
  NodeId load(unsigned width, NodeId address);

  NodeId binary(Op op, NodeId a, NodeId b);
  /// Extends or truncates.
  NodeId resize(NodeId value, unsigned width, bool isSigned);
  NodeId select(NodeId condition, NodeId ifTrue, NodeId ifFalse);
  NodeId negation(NodeId condition) { return select(condition, truth(false), truth(true)); }

  std::optional<uint64_t> constantValue(NodeId id) const;
  const LoopSet &loopsOf(NodeId id) const { return facts[id].loops; }
  /// The loops whose counters are in it.
  const LoopSet &countersOf(NodeId id) const { return facts[id].counters; }
  unsigned depthOf(NodeId id) const { return facts[id].depth; }
  /// Whether it is the same for all threads and iterations, and can be known at launch.
  bool isUniform(NodeId id) const { return facts[id].uniform; }
  /// The nodes in it that stand for values which cannot be known.
  const llvm::SparseBitVector<> &unknownsOf(NodeId id) const { return facts[id].unknowns; }

private:
  struct Facts {
    LoopSet loops;
    LoopSet counters;
    llvm::SparseBitVector<> unknowns;
    bool uniform = true;
    unsigned depth = 0;
  };

  NodeId intern(const abi::Node &node, const LoopSet &loops = {});

  std::vector<abi::Node> nodes;
  std::vector<Facts> facts;
  std::map<abi::Node, NodeId> ids;
};

/// Drops the nodes and loops of `table` that no access needs.
void removeUnusedNodes(abi::KernelTable &table);

} // namespace memcuda
