// Iteration k of a loop exists if k is 0, or if the tests passed in iteration k − 1. That is enough
// because a test is only used when it fails for good once it has failed.
#include "runtime/footprint/Case.h"

namespace memcuda {

using abi::Node;
using abi::NodeId;
using abi::Op;

/// Turns a loop's test into a constraint on its counter. It reads the test as if nothing wrapped,
/// and then checks that nothing does in the iterations that this allows; by induction, it was
/// right.
class Case::LoopBound {
public:
  LoopBound(Case &owner, NodeId counterNode, int counter)
      : owner(owner), system(owner.system), nodes(owner.nodes), counterNode(counterNode),
        counter(counter) {}

  /// Returns whether the constraint describes the test exactly.
  bool apply(abi::LoopTest test) {
    if (owner.path.distrustedTests.contains(test.comparison))
      return false;
    findVariantNodes(test.comparison);
    std::optional<Form> excess = excessOf(test);
    if (!excess || (*excess)[counter] <= 0 || !system.quickRange(*excess).isModest())
      return false;

    Form previous = *excess - Wide{(*excess)[counter]};
    Form beforeFirst = previous;
    beforeFirst.set(counter, 0);
    std::optional<bool> firstIsCovered = owner.atMost(beforeFirst, 0);
    if (!firstIsCovered)
      system.require(previous, {-unlimited, system.range(beforeFirst).high});
    else if (*firstIsCovered)
      system.require(previous, {-unlimited, 0});
    else
      system.require(Form::ofVariable(counter), {0, 0});

    for (const auto &[form, type] : mustFit)
      if (!system.empty && !type.contains(system.range(form)))
        owner.path.distrustedTests.insert(test.comparison);
    return firstIsCovered.has_value();
  }

private:
  void findVariantNodes(NodeId last) {
    variant.assign(std::max(last, counterNode) - counterNode + 1, false);
    variant[0] = true;
    for (NodeId id = counterNode + 1; id <= last; ++id)
      variant[id - counterNode] =
          isVariant(nodes[id].a) || isVariant(nodes[id].b) || isVariant(nodes[id].c);
  }

  bool isVariant(NodeId id) const {
    return id != abi::none && id >= counterNode && variant[id - counterNode];
  }

  /// A form that is at most 0 exactly while the test passes.
  std::optional<Form> excessOf(abi::LoopTest test) {
    const Node &comparison = nodes[test.comparison];
    Sign sign = comparison.op == Op::LessUnsigned ? Sign::Unsigned : Sign::Signed;
    std::optional<Form> gap = unwrappedInteger(comparison.a, sign);
    std::optional<Form> right = unwrappedInteger(comparison.b, sign);
    if (!gap || !right || !gap->addScaled(*right, -1))
      return std::nullopt;
    if (comparison.op != Op::Equal)
      return test.expected ? *gap + 1 : *gap * -1;

    // `!=` acts as `<` if the gap starts below zero and cannot step over it.
    int64_t step = (*gap)[counter];
    if (test.expected || step == 0)
      return std::nullopt;
    Form rising = step > 0 ? *gap : *gap * -1;
    Form start = rising;
    start.set(counter, 0);
    bool hitsZero = start.constant % step == 0;
    start.forEachTerm([&](int, int64_t coefficient) { hitsZero &= coefficient % step == 0; });
    if (!hitsZero || !system.quickRange(start).isModest() || owner.atMost(start, 0) != true)
      return std::nullopt;
    return rising + 1;
  }

  std::optional<Form> unwrappedInteger(NodeId id, Sign sign) {
    if (!isVariant(id))
      return owner.integer(id, sign);
    std::optional<Form> form = unwrapped(id);
    if (!form)
      return std::nullopt;
    int64_t step = form->wrappedTo(nodes[id].width)[counter];
    Form start = form->wrappedTo(64);
    start.set(counter, 0);
    Form result = owner.toInteger(start, nodes[id].width, sign);
    result.set(counter, step);
    mustFit.emplace_back(result, rangeOfType(nodes[id].width, sign));
    return result;
  }

  std::optional<Form> unwrapped(NodeId id) {
    const Node &node = nodes[id];
    if (!isVariant(id))
      return owner.value(id);
    switch (node.op) {
    case Op::Counter:
      return Form::ofVariable(counter);
    case Op::Truncate:
      return unwrapped(node.a);
    case Op::ExtendSigned:
      return unwrappedInteger(node.a, Sign::Signed);
    case Op::ExtendUnsigned:
      return unwrappedInteger(node.a, Sign::Unsigned);
    case Op::Add:
    case Op::Subtract:
    case Op::Multiply:
    case Op::ShiftLeft:
      return unwrappedBinary(node);
    default:
      return std::nullopt;
    }
  }

  std::optional<Form> unwrappedBinary(const Node &node) {
    std::optional<Form> a = unwrapped(node.a);
    std::optional<Form> b = unwrapped(node.b);
    if (!a || !b)
      return std::nullopt;
    if (node.op == Op::Add)
      return *a + *b;
    if (node.op == Op::Subtract)
      return *a - *b;
    if (node.op == Op::Multiply && a->isConstant())
      std::swap(a, b);
    if (!b->isConstant())
      return std::nullopt;
    if (node.op == Op::Multiply)
      return *a * static_cast<int64_t>(b->constant);
    if (b->constant < 0 || b->constant >= std::min<int>(node.width, 63))
      return std::nullopt;
    return *a * (int64_t{1} << b->constant);
  }

  Case &owner;
  LinearSystem &system;
  const std::vector<Node> &nodes;
  NodeId counterNode;
  int counter;
  std::vector<bool> variant;
  std::vector<std::pair<Form, Interval>> mustFit;
};

Form Case::counter(NodeId id) {
  // No kernel lives to finish more iterations than this.
  constexpr Wide mostIterations = Wide{1} << 56;
  const abi::Loop &loop = inputs.table.loops[nodes[id].value];
  Form iterations = variable({0, mostIterations});
  if (overflowed)
    return iterations;
  exact = exact && loop.complete;
  for (abi::LoopTest test : loop.tests)
    if (!LoopBound(*this, id, iterations.firstVariable()).apply(test))
      exact = false;
  return iterations;
}

} // namespace memcuda
