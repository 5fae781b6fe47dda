#include "rewriter/accesses/Conditions.h"

#include "llvm/ADT/SetVector.h"

namespace memcuda {

Condition Conditions::decision(NodeId atom, Condition ifTrue, Condition ifFalse) {
  if (ifTrue == ifFalse)
    return ifTrue;
  auto [entry, isNew] = unique.try_emplace({atom, ifTrue, ifFalse}, decisions.size());
  if (isNew)
    decisions.push_back({atom, ifTrue, ifFalse});
  return entry->second;
}

Condition Conditions::branch(Condition condition, NodeId atom, bool value) const {
  const Decision &top = decisions[condition];
  if (top.atom != atom)
    return condition;
  return value ? top.ifTrue : top.ifFalse;
}

Condition Conditions::choose(Condition test, Condition ifTrue, Condition ifFalse) {
  if (test == always || ifTrue == ifFalse || exhausted())
    return ifTrue;
  if (test == never)
    return ifFalse;
  if (ifTrue == always && ifFalse == never)
    return test;
  if (auto known = results.find({test, ifTrue, ifFalse}); known != results.end())
    return known->second;
  NodeId atom = std::min({decisions[test].atom, decisions[ifTrue].atom, decisions[ifFalse].atom});
  auto side = [&](bool value) {
    return choose(branch(test, atom, value), branch(ifTrue, atom, value),
                  branch(ifFalse, atom, value));
  };
  Condition whenTrue = side(true);
  Condition result = decision(atom, whenTrue, side(false));
  return results[{test, ifTrue, ifFalse}] = result;
}

Condition Conditions::of(NodeId id) {
  if (auto known = fromNodes.find(id); known != fromNodes.end())
    return known->second;
  const abi::Node node = nodes[id];
  Condition result = never;
  if (node.op == Op::Constant) {
    result = node.value != 0 ? always : never;
  } else if (node.op == Op::Select || node.op == Op::And || node.op == Op::Or ||
             node.op == Op::Xor) {
    Condition a = of(node.a);
    Condition b = of(node.b);
    if (node.op == Op::Select)
      result = choose(a, b, of(node.c));
    else if (node.op == Op::Xor)
      result = choose(a, negation(b), b);
    else
      result = node.op == Op::And ? both(a, b) : either(a, b);
  } else {
    result = decision(id, always, never);
  }
  return fromNodes[id] = result;
}

NodeId Conditions::toNode(Condition condition) {
  if (condition == never || condition == always)
    return nodes.truth(condition == always);
  if (auto known = toNodes.find(condition); known != toNodes.end())
    return known->second;
  const Decision top = decisions[condition];
  NodeId ifTrue = toNode(top.ifTrue);
  NodeId result = nodes.select(top.atom, ifTrue, toNode(top.ifFalse));
  return toNodes[condition] = result;
}

Condition Conditions::forSome(Condition condition, AtomFilter selected,
                              llvm::DenseMap<Condition, Condition> &done) {
  if (condition == never || condition == always)
    return condition;
  if (auto known = done.find(condition); known != done.end())
    return known->second;
  const Decision top = decisions[condition];
  Condition ifTrue = forSome(top.ifTrue, selected, done);
  Condition ifFalse = forSome(top.ifFalse, selected, done);
  Condition result =
      selected(top.atom) ? either(ifTrue, ifFalse) : decision(top.atom, ifTrue, ifFalse);
  return done[condition] = result;
}

Condition Conditions::forSome(Condition condition, AtomFilter selected) {
  llvm::DenseMap<Condition, Condition> done;
  return forSome(condition, selected, done);
}

Condition Conditions::forAll(Condition condition, AtomFilter selected) {
  return negation(forSome(negation(condition), selected));
}

Condition Conditions::given(Condition condition, Condition context) {
  if (context == always || context == never || condition == always || condition == never)
    return condition;
  if (auto known = simplified.find({condition, context}); known != simplified.end())
    return known->second;
  const Decision top = decisions[condition];
  const Decision outer = decisions[context];
  Condition result = never;
  if (outer.atom < top.atom) {
    result = given(condition, either(outer.ifTrue, outer.ifFalse));
  } else if (branch(context, top.atom, false) == never) {
    result = given(top.ifTrue, outer.ifTrue);
  } else if (branch(context, top.atom, true) == never) {
    result = given(top.ifFalse, outer.ifFalse);
  } else {
    Condition ifTrue = given(top.ifTrue, branch(context, top.atom, true));
    result = decision(top.atom, ifTrue, given(top.ifFalse, branch(context, top.atom, false)));
  }
  return simplified[{condition, context}] = result;
}

std::vector<std::pair<NodeId, bool>> Conditions::implications(Condition condition) {
  llvm::SetVector<Condition> parts;
  llvm::SetVector<NodeId> atoms;
  parts.insert(condition);
  for (size_t index = 0; index < parts.size(); ++index) {
    const Decision part = decisions[parts[index]];
    if (part.atom == abi::none)
      continue;
    atoms.insert(part.atom);
    parts.insert(part.ifTrue);
    parts.insert(part.ifFalse);
  }
  std::vector<std::pair<NodeId, bool>> result;
  for (NodeId atom : atoms) {
    Condition whereTrue = both(condition, decision(atom, always, never));
    if (whereTrue == condition || whereTrue == never)
      result.emplace_back(atom, whereTrue == condition);
  }
  return result;
}

std::vector<std::vector<std::pair<NodeId, bool>>> Conditions::ways(Condition condition,
                                                                   size_t most) const {
  using Way = std::vector<std::pair<NodeId, bool>>;
  std::vector<Way> found;
  std::vector<std::pair<Condition, Way>> pending = {{condition, {}}};
  while (!pending.empty()) {
    auto [rest, way] = std::move(pending.back());
    pending.pop_back();
    if (rest == always)
      found.push_back(way);
    if (found.size() > most)
      return {};
    if (rest == always || rest == never)
      continue;
    const Decision &top = decisions[rest];
    for (bool value : {false, true})
      pending.emplace_back(value ? top.ifTrue : top.ifFalse, way)
          .second.emplace_back(top.atom, value);
  }
  return found;
}

} // namespace memcuda
