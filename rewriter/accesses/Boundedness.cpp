#include "rewriter/accesses/Boundedness.h"

#include "llvm/ADT/STLExtras.h"

namespace memcuda {
namespace {

/// A type this narrow is a useful limit.
constexpr unsigned narrowBits = 24;
/// How many nodes one access may look at again under other assumptions. A chain of selects, as in a
/// sorting network, has exponentially many of those.
constexpr int64_t stepsPerAccess = 20'000;
constexpr size_t mostWays = 32;

/// Which ends of a signed value are limited.
struct Ends {
  bool low = false;
  bool high = false;

  bool both() const { return low && high; }
  Ends flipped() const { return {high, low}; }
  Ends operator&(Ends other) const { return {low && other.low, high && other.high}; }
  Ends operator|(Ends other) const { return {low || other.low, high || other.high}; }
};

constexpr Ends limited = {true, true};
constexpr Ends fromBelow = {true, false};

Ends limitedIf(bool condition) { return {condition, condition}; }

using Fact = std::pair<NodeId, bool>;

class Limits {
public:
  Limits(const Nodes &nodes, Conditions &conditions, const std::vector<abi::Loop> &loops,
         std::vector<Fact> facts, int64_t &stepsLeft, unsigned nesting = 0)
      : nodes(nodes), conditions(conditions), loops(loops), facts(std::move(facts)),
        stepsLeft(stepsLeft), nesting(nesting) {}

  Ends of(NodeId id) {
    if (nodes[id].width <= narrowBits || nodes.isUniform(id))
      return limited;
    // A node that is being looked at does not help to limit itself.
    auto [entry, isNew] = known.try_emplace(id);
    if (!isNew)
      return entry->second;
    --stepsLeft;
    Ends ends = ofOperation(nodes[id]);
    known[id] = ends;
    if (ends.both())
      return ends;
    for (Fact fact : facts)
      ends = ends | fromFact(id, fact);
    return known[id] = ends;
  }

private:
  /// `side` is `id`, give or take a change of width or a uniform term.
  bool follows(NodeId side, NodeId id) const {
    const abi::Node &node = nodes[side];
    if (side == id)
      return true;
    bool widens = node.op == Op::ExtendSigned || node.op == Op::ExtendUnsigned;
    bool shifts = (node.op == Op::Add || node.op == Op::Subtract) && nodes.isUniform(node.b);
    return (widens || shifts) && follows(node.a, id);
  }

  Ends fromFact(NodeId id, Fact fact) {
    const abi::Node &atom = nodes[fact.first];
    if (atom.op != Op::Equal && atom.op != Op::LessSigned && atom.op != Op::LessUnsigned)
      return {};
    bool onLeft = follows(atom.a, id);
    if (!onLeft && !follows(atom.b, id))
      return {};
    Ends other = of(onLeft ? atom.b : atom.a);
    if (atom.op == Op::Equal)
      return fact.second ? other : Ends{};
    bool isSmaller = onLeft == fact.second;
    if (atom.op == Op::LessUnsigned)
      return limitedIf(isSmaller && other.both());
    return isSmaller ? Ends{false, other.high} : Ends{other.low, false};
  }

  /// For another look under other assumptions. What is said of counters stays, which ends cycles.
  Limits afresh() const {
    Limits copy(nodes, conditions, loops, facts, stepsLeft, nesting);
    stepsLeft -= known.size() / 8;
    for (auto [id, ends] : known)
      if (nodes[id].op == Op::Counter)
        copy.known[id] = ends;
    return copy;
  }

  Ends ofArm(NodeId arm, NodeId condition, bool truth) {
    constexpr unsigned deepestNesting = 4;
    Ends plain = of(arm);
    if (plain.both() || nesting == deepestNesting || stepsLeft <= 0)
      return plain;
    Condition holds = conditions.of(condition);
    Limits inArm = afresh();
    llvm::append_range(inArm.facts,
                       conditions.implications(truth ? holds : conditions.negation(holds)));
    ++inArm.nesting;
    return inArm.of(arm);
  }

  bool endsInTime(NodeId counter) {
    return llvm::any_of(loops[nodes[counter].value].tests, [&](abi::LoopTest test) {
      if (stepsLeft <= 0)
        return false;
      Limits supposing = afresh();
      supposing.known[counter] = limited;
      const abi::Node &comparison = nodes[test.comparison];
      return nodes.loopsOf(test.comparison).test(nodes[counter].value) &&
             supposing.of(comparison.a).both() && supposing.of(comparison.b).both();
    });
  }

  Ends ofOperation(const abi::Node &node) {
    switch (node.op) {
    case Op::Unknown:
      return {};
    case Op::Counter:
      return {true, endsInTime(&node - nodes.all().data())};
    case Op::UpTo:
      if (std::optional<uint64_t> limit = nodes.constantValue(node.a))
        return {true, *limit >> narrowBits == 0};
      return {true, of(node.a).both()};
    case Op::Add:
      return of(node.a) & of(node.b);
    case Op::Subtract:
      return of(node.a) & of(node.b).flipped();
    case Op::Multiply:
    case Op::ShiftLeft:
    case Op::Or:
    case Op::Xor:
      return limitedIf(of(node.a).both() && of(node.b).both());
    case Op::DivideSigned:
    case Op::ShiftRightSigned:
    case Op::ExtendSigned:
    case Op::Truncate:
      return of(node.a);
    case Op::ShiftRightUnsigned:
      if (std::optional<uint64_t> amount = nodes.constantValue(node.b);
          amount && *amount + narrowBits >= node.width)
        return limited;
      [[fallthrough]];
    case Op::DivideUnsigned:
    case Op::ExtendUnsigned:
      return fromBelow | limitedIf(of(node.a).both());
    case Op::RemainderSigned:
    case Op::RemainderUnsigned:
    case Op::MinUnsigned:
      return limitedIf(of(node.a).both() || of(node.b).both());
    case Op::And: {
      std::optional<uint64_t> mask = nodes.constantValue(node.b);
      return limitedIf(of(node.a).both() || (mask ? *mask >> 30 == 0 : of(node.b).both()));
    }
    case Op::MinSigned:
      return {of(node.a).low && of(node.b).low, of(node.a).high || of(node.b).high};
    case Op::MaxSigned:
      return {of(node.a).low || of(node.b).low, of(node.a).high && of(node.b).high};
    case Op::MaxUnsigned:
      return limitedIf(of(node.a).both() && of(node.b).both());
    case Op::Select:
      return ofArm(node.b, node.a, true) & ofArm(node.c, node.a, false);
    default:
      return limited;
    }
  }

  const Nodes &nodes;
  Conditions &conditions;
  const std::vector<abi::Loop> &loops;
  std::vector<Fact> facts;
  int64_t &stepsLeft;
  unsigned nesting;
  llvm::DenseMap<NodeId, Ends> known;
};

} // namespace

bool isBounded(NodeId offset, Condition guard, const Nodes &nodes, Conditions &conditions,
               const std::vector<abi::Loop> &loops) {
  int64_t stepsLeft = stepsPerAccess;
  auto followsFrom = [&](std::vector<Fact> facts) {
    return Limits(nodes, conditions, loops, std::move(facts), stepsLeft).of(offset).both();
  };
  if (followsFrom({}))
    return true;
  stepsLeft = stepsPerAccess;
  if (followsFrom(conditions.implications(guard)))
    return true;
  // Each side of an `||` may limit the index in its own way.
  std::vector<std::vector<Fact>> ways = conditions.ways(guard, mostWays);
  return ways.size() > 1 && llvm::all_of(ways, followsFrom);
}

} // namespace memcuda
