#include "rewriter/accesses/Nodes.h"

#include "llvm/Support/MathExtras.h"

namespace memcuda {

NodeId Nodes::intern(const abi::Node &node, const LoopSet &loops) {
  auto [entry, isNew] = ids.try_emplace(node, nodes.size());
  if (!isNew)
    return entry->second;

  bool isUnknown = node.op == Op::Unknown || node.op == Op::UpTo;
  Facts own = {loops};
  own.uniform = !isUnknown && node.op != Op::Counter && node.op != Op::ThreadIndex &&
                node.op != Op::BlockIndex;
  if (isUnknown)
    own.unknowns.set(entry->second);
  if (node.op == Op::Counter)
    own.counters.set(node.value);
  for (NodeId operand : {node.a, node.b, node.c}) {
    if (operand == abi::none)
      continue;
    own.loops |= facts[operand].loops;
    own.counters |= facts[operand].counters;
    own.unknowns |= facts[operand].unknowns;
    own.depth = std::max(own.depth, facts[operand].depth + 1);
    own.uniform = own.uniform && facts[operand].uniform;
  }
  nodes.push_back(node);
  facts.push_back(std::move(own));
  return entry->second;
}

NodeId Nodes::constant(unsigned width, uint64_t value) {
  return leaf(Op::Constant, width, value & llvm::maskTrailingOnes<uint64_t>(width));
}

NodeId Nodes::leaf(Op op, unsigned width, uint64_t value) {
  return intern({.op = op, .width = static_cast<uint8_t>(width), .value = value});
}

NodeId Nodes::counter(uint32_t loop, const LoopSet &loops) {
  return intern({.op = Op::Counter, .value = loop}, loops);
}

NodeId Nodes::unknown(unsigned width, const LoopSet &loops) {
  return intern({.op = Op::Unknown, .width = static_cast<uint8_t>(width), .value = nodes.size()},
                loops);
}

NodeId Nodes::upTo(NodeId limit, const LoopSet &loops) {
  return intern({.op = Op::UpTo, .width = nodes[limit].width, .a = limit, .value = nodes.size()},
                loops);
}

NodeId Nodes::load(unsigned width, NodeId address) {
  return intern({.op = Op::Load, .width = static_cast<uint8_t>(width), .a = address});
}

std::optional<uint64_t> Nodes::constantValue(NodeId id) const {
  return nodes[id].op == Op::Constant ? std::optional(nodes[id].value) : std::nullopt;
}

NodeId Nodes::binary(Op op, NodeId a, NodeId b) {
  uint8_t width = nodes[a].width;
  bool commutes = op == Op::Add || op == Op::Multiply || op == Op::Equal;
  if (commutes && constantValue(a))
    std::swap(a, b);
  std::optional<uint64_t> left = constantValue(a);
  std::optional<uint64_t> right = constantValue(b);
  if (((op == Op::Add || op == Op::Subtract) && right == 0) || (op == Op::Multiply && right == 1))
    return a;
  if (left && right && commutes) {
    if (op == Op::Equal)
      return truth(left == right);
    return constant(width, op == Op::Add ? *left + *right : *left * *right);
  }
  bool compares = op == Op::Equal || op == Op::LessSigned || op == Op::LessUnsigned;
  return intern({.op = op, .width = compares ? uint8_t{1} : width, .a = a, .b = b});
}

NodeId Nodes::resize(NodeId value, unsigned width, bool isSigned) {
  unsigned from = nodes[value].width;
  if (from == width)
    return value;
  if (std::optional<uint64_t> known = constantValue(value))
    return constant(width, isSigned ? llvm::SignExtend64(*known, from) : *known);
  Op extend = isSigned ? Op::ExtendSigned : Op::ExtendUnsigned;
  return intern({.op = width < from ? Op::Truncate : extend,
                 .width = static_cast<uint8_t>(width),
                 .a = value});
}

NodeId Nodes::select(NodeId condition, NodeId ifTrue, NodeId ifFalse) {
  if (std::optional<uint64_t> known = constantValue(condition))
    return *known != 0 ? ifTrue : ifFalse;
  if (ifTrue == ifFalse)
    return ifTrue;
  if (nodes[ifTrue].width == 1 && constantValue(ifTrue) == 1 && constantValue(ifFalse) == 0)
    return condition;
  return intern({Op::Select, nodes[ifTrue].width, condition, ifTrue, ifFalse});
}

void removeUnusedNodes(abi::KernelTable &table) {
  std::vector<bool> used(table.nodes.size());
  std::vector<bool> usedLoops(table.loops.size());
  std::vector<NodeId> pending;
  for (const abi::Access &access : table.accesses)
    pending.insert(pending.end(), {access.offset, access.guard});
  while (!pending.empty()) {
    NodeId id = pending.back();
    pending.pop_back();
    if (id == abi::none || used[id])
      continue;
    used[id] = true;
    const abi::Node &node = table.nodes[id];
    pending.insert(pending.end(), {node.a, node.b, node.c});
    if (node.op != Op::Counter)
      continue;
    usedLoops[node.value] = true;
    for (abi::LoopTest test : table.loops[node.value].tests)
      pending.push_back(test.comparison);
  }

  std::vector<abi::Node> kept;
  std::vector<NodeId> newIds(table.nodes.size(), abi::none);
  auto renumber = [&](NodeId &id) { id = id == abi::none ? id : newIds[id]; };
  for (NodeId id = 0; id < table.nodes.size(); ++id) {
    if (!used[id])
      continue;
    newIds[id] = kept.size();
    abi::Node &node = kept.emplace_back(table.nodes[id]);
    for (NodeId *operand : {&node.a, &node.b, &node.c})
      renumber(*operand);
    // Equal kernels then have equal tables, whatever else was built on the way.
    if (node.op == Op::Unknown || node.op == Op::UpTo)
      node.value = newIds[id];
  }
  table.nodes = std::move(kept);
  for (abi::Access &access : table.accesses) {
    renumber(access.offset);
    renumber(access.guard);
  }
  for (size_t loop = 0; loop < table.loops.size(); ++loop) {
    if (!usedLoops[loop])
      table.loops[loop] = {};
    for (abi::LoopTest &test : table.loops[loop].tests)
      renumber(test.comparison);
  }
}

} // namespace memcuda
