#include "rewriter/accesses/AccessText.h"

#include "llvm/Demangle/Demangle.h"
#include "llvm/Support/MathExtras.h"

#include <map>

namespace memcuda {
namespace {

using abi::NodeId;
using abi::Op;
using Variables = llvm::ArrayRef<const llvm::GlobalVariable *>;

/// C's levels, loosest first. Few readers know those of shifts and bitwise operators, so these
/// share a level that gets parentheses inside and out.
enum Level { Choice, Either, Both, Bits, Compare, Sum, Product, Atom };

struct Text {
  std::string text;
  Level level = Atom;

  std::string at(int least) const { return level < least ? "(" + text + ")" : text; }
};

Text infix(const Text &a, const char *sign, const Text &b, Level level) {
  bool associative = level <= Both || *sign == '+';
  return {a.at(level == Bits ? Atom : level) + " " + sign + " " +
              b.at(level == Bits ? Atom : level + (associative ? 0 : 1)),
          level};
}

class Printer {
public:
  Printer(const abi::KernelTable &table, const std::vector<ArgumentField> &fields,
          Variables variables)
      : table(table), nodes(table.nodes), fields(fields), variables(variables) {}

  const ArgumentField *fieldAt(uint64_t packedOffset) const {
    auto found = std::ranges::find_if(fields, [&](const ArgumentField &field) {
      return table.parameters[field.parameter].offset + field.offset == packedOffset;
    });
    return found == fields.end() ? nullptr : &*found;
  }

  /// `node / unit`, if that can be read off its form.
  std::optional<Text> inUnits(NodeId id, uint64_t unit) {
    const abi::Node &node = nodes[id];
    if (unit == 1)
      return print(id);
    if (std::optional<int64_t> number = constant(id))
      return *number % static_cast<int64_t>(unit) == 0
                 ? std::optional(Text{std::to_string(*number / static_cast<int64_t>(unit))})
                 : std::nullopt;
    if (node.op == Op::Multiply && constant(node.b) == unit)
      return print(node.a);
    if (node.op != Op::Add && node.op != Op::Multiply)
      return std::nullopt;
    std::optional<Text> left = node.op == Op::Add ? inUnits(node.a, unit) : print(node.a);
    std::optional<Text> right = inUnits(node.b, unit);
    if (!left || !right)
      return std::nullopt;
    return node.op == Op::Add ? sum(*left, *right) : infix(*left, "*", *right, Product);
  }

  Text condition(NodeId id, bool truth) {
    const abi::Node &node = nodes[id];
    if (--budget < 0)
      return {"..."};
    if (node.op == Op::Equal)
      return infix(print(node.a), truth ? "==" : "!=", print(node.b), Compare);
    if (node.op == Op::LessSigned || node.op == Op::LessUnsigned) {
      if (constant(node.a))
        return infix(print(node.b), truth ? ">" : "<=", print(node.a), Compare);
      return infix(print(node.a), truth ? "<" : ">=", print(node.b), Compare);
    }
    if (node.op != Op::Select)
      return truth ? print(id) : Text{"!" + print(id).at(Atom)};

    for (bool side : {true, false}) {
      NodeId arm = side ? node.b : node.c;
      NodeId other = side ? node.c : node.b;
      if (!constant(arm))
        continue;
      bool decides = (constant(arm) != 0) == truth;
      Text test = condition(node.a, side == decides);
      if (constant(other))
        return test;
      return infix(test, decides ? "||" : "&&", condition(other, truth), decides ? Either : Both);
    }
    return choice(condition(node.a, true), condition(node.b, truth), condition(node.c, truth));
  }

  Text print(NodeId id) {
    const abi::Node &node = nodes[id];
    if (--budget < 0)
      return {"..."};
    if (auto binary = operators().find(node.op); binary != operators().end())
      return infix(print(node.a), binary->second.first, print(node.b), binary->second.second);
    auto builtin = [&](const char *name) { return Text{name + std::string(1, "xyz"[node.value])}; };
    auto function = [&](const char *name) {
      return Text{name + print(node.a).text + ", " + print(node.b).text + ")"};
    };
    switch (node.op) {
    case Op::Constant:
      return {std::to_string(*constant(id))};
    case Op::Argument:
      return {fieldAt(node.value) ? fieldAt(node.value)->name : "argument"};
    case Op::Variable:
      return {"&" + variableName(*variables[node.value])};
    case Op::ThreadIndex:
      return builtin("threadIdx.");
    case Op::BlockIndex:
      return builtin("blockIdx.");
    case Op::BlockSize:
      return builtin("blockDim.");
    case Op::GridSize:
      return builtin("gridDim.");
    case Op::Counter:
      return {"k" + std::to_string(node.value + 1)};
    case Op::Unknown:
    case Op::UpTo:
      return {"?"};
    case Op::Load:
      return load(node);
    case Op::Add:
      return sum(print(node.a), print(node.b));
    case Op::MinSigned:
    case Op::MinUnsigned:
      return function("min(");
    case Op::MaxSigned:
    case Op::MaxUnsigned:
      return function("max(");
    case Op::Select:
      if (node.width > 1)
        return choice(condition(node.a, true), print(node.b), print(node.c));
      [[fallthrough]];
    case Op::Equal:
    case Op::LessSigned:
    case Op::LessUnsigned:
      return condition(id, true);
    default:
      return print(node.a);
    }
  }

  std::optional<int64_t> constant(NodeId id) const {
    if (nodes[id].op != Op::Constant)
      return std::nullopt;
    return llvm::SignExtend64(nodes[id].value, nodes[id].width);
  }

private:
  static const std::map<Op, std::pair<const char *, Level>> &operators() {
    static const std::map<Op, std::pair<const char *, Level>> signs = {
        {Op::Subtract, {"-", Sum}},
        {Op::Multiply, {"*", Product}},
        {Op::DivideSigned, {"/", Product}},
        {Op::DivideUnsigned, {"/", Product}},
        {Op::RemainderSigned, {"%", Product}},
        {Op::RemainderUnsigned, {"%", Product}},
        {Op::ShiftLeft, {"<<", Bits}},
        {Op::ShiftRightSigned, {">>", Bits}},
        {Op::ShiftRightUnsigned, {">>", Bits}},
        {Op::And, {"&", Bits}},
        {Op::Or, {"|", Bits}},
        {Op::Xor, {"^", Bits}}};
    return signs;
  }

  /// The name of the array or pointer whose value is `id`, or nothing.
  std::string arrayName(NodeId id) {
    if (nodes[id].op == Op::Argument)
      return print(id).text;
    const llvm::GlobalVariable *variable =
        nodes[id].op == Op::Variable ? variables[nodes[id].value] : nullptr;
    return variable && variable->getValueType()->isArrayTy() ? variableName(*variable) : "";
  }

  Text load(const abi::Node &node) {
    const abi::Node &address = nodes[node.a];
    if (std::string array = arrayName(node.a); !array.empty())
      return {array + "[0]"};
    if (address.op == Op::Variable)
      return {variableName(*variables[address.value])};
    if (address.op == Op::Add && node.width >= 8)
      for (auto [base, offset] : {std::pair(address.a, address.b), std::pair(address.b, address.a)})
        if (std::string array = arrayName(base); !array.empty())
          if (std::optional<Text> index = inUnits(offset, node.width / 8))
            return {array + "[" + index->text + "]"};
    return {"*((char *)" + print(node.a).at(Sum) + ")"};
  }

  static Text sum(const Text &a, const Text &b) {
    if (b.level == Atom && b.text.front() == '-')
      return infix(a, "-", {b.text.substr(1)}, Sum);
    return infix(a, "+", b, Sum);
  }

  static Text choice(const Text &test, const Text &ifTrue, const Text &ifFalse) {
    return {test.at(Either) + " ? " + ifTrue.at(Either) + " : " + ifFalse.text, Choice};
  }

  const abi::KernelTable &table;
  const std::vector<abi::Node> &nodes;
  const std::vector<ArgumentField> &fields;
  Variables variables;
  /// Shared nodes can make the text exponentially long.
  int budget = 160;
};

std::string verbOf(const abi::Access &access) {
  switch (access.kind) {
  case abi::AccessKind::Read:
    return access.certain ? "reads" : "may read";
  case abi::AccessKind::Write:
    return access.certain ? "surely writes" : "may write";
  default:
    return access.certain ? "updates" : "may update";
  }
}

} // namespace

std::string variableName(const llvm::GlobalVariable &variable) {
  return llvm::demangle(variable.getName());
}

std::string accessText(const abi::KernelTable &table, const std::vector<ArgumentField> &fields,
                       Variables variables, const abi::Access &access) {
  const abi::Pointer &pointer = table.pointers[access.pointer];
  Printer printer(table, fields, variables);
  std::string place;
  if (access.indirect) {
    place = "through a pointer loaded from " + pointer.name;
  } else if (!access.bounded) {
    place = pointer.name + "[?]";
  } else {
    const ArgumentField *field = printer.fieldAt(pointer.offset);
    uint64_t unit = field ? field->elementBytes : 1;
    std::optional<Text> index =
        access.bytes % unit == 0 ? printer.inUnits(access.offset, unit) : std::nullopt;
    if (index)
      place = pointer.name + "[" + index->text +
              (access.bytes == unit ? "" : " : " + std::to_string(access.bytes / unit)) + "]";
    else
      place = std::to_string(access.bytes) + " bytes at (char *)" + pointer.name + " + " +
              printer.print(access.offset).at(Sum);
  }
  std::string text = verbOf(access) + " " + place;
  if (!printer.constant(access.guard))
    text += " if " + printer.condition(access.guard, true).text;
  return text;
}

} // namespace memcuda
