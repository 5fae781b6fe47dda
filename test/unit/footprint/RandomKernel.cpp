#include "test/unit/footprint/RandomKernel.h"

namespace memcuda::test {
namespace {

/// The first variables of a thread. A built-in variable takes three.
enum Slot : size_t {
  ThreadIndex = 0,
  BlockIndex = 3,
  BlockSize = 6,
  GridSize = 9,
  FirstArgument = 12,
};

constexpr std::array<std::pair<const char *, Type>, 7> parameters = {{{"a", pointerType},
                                                                      {"b", pointerType},
                                                                      {"n", intType},
                                                                      {"m", intType},
                                                                      {"shift", intType},
                                                                      {"u", unsignedType},
                                                                      {"w", longType}}};

constexpr std::array<Element, 7> elements = {{{"int", "", 4, {0, 4}},
                                              {"int", "", 4, {0, 4}},
                                              {"float", "", 4, {0, 4}},
                                              {"char", "", 1, {0, 1}},
                                              {"short", "", 2, {0, 2}},
                                              {"Record", ".key", 12, {0, 4}},
                                              {"Record", ".flags[1]", 12, {6, 8}}}};

Expression builtin(Slot slot, int axis) {
  constexpr std::array names = {"threadIdx.", "blockIdx.", "blockDim.", "gridDim."};
  return variable(names[slot / 3] + std::string(1, "xyz"[axis]), unsignedType, slot + axis);
}

Expression parameter(size_t index) {
  return variable(parameters[index].first, parameters[index].second, FirstArgument + index);
}

class Generator {
public:
  explicit Generator(uint64_t seed) : random(seed), wild(random.percent(45)) {}

  Statement kernel() {
    std::vector<Statement> statements;
    for (int axis = 0, axes = random.between(1, 3); axis < axes; ++axis) {
      Expression first = binary(builtin(BlockIndex, axis), "*", builtin(BlockSize, axis));
      declare(integerType(), binary(first, "+", builtin(ThreadIndex, axis)), statements);
    }
    statements.push_back(block(3));
    return sequence(std::move(statements));
  }

  size_t variableCount = FirstArgument + parameters.size();

private:
  struct Local {
    Expression value;
    size_t slot;
  };

  /// Half of the kernels keep to what should be exact.
  bool strays(int chance) { return wild && random.percent(chance); }

  Type integerType() {
    if (strays(15))
      return random.oneOf({shortType, byteType});
    return random.oneOf({intType, intType, intType, unsignedType, longType, sizeType});
  }

  Local declare(Type type, const Expression &start, std::vector<Statement> &statements) {
    size_t slot = variableCount++;
    std::string name = "v" + std::to_string(slot);
    statements.push_back(assignment(std::string(type.name) + " " + name, type, slot, start));
    return (type == pointerType ? pointers : integers)
        .emplace_back(Local{variable(name, type, slot), slot});
  }

  static Statement update(const Local &local, std::string_view symbol, const Expression &operand) {
    return assignment(local.value.text, local.value.type, local.slot,
                      binary(local.value, symbol, operand));
  }

  Expression uniform() {
    if (strays(3))
      return literal(random.oneOf({40'000, 1 << 16, 100'000'007, 1 << 30}));
    if (random.percent(50))
      return literal(random.oneOf({1, 1, 2, 2, 3, 4, 5, 7, 8, 16, 32, 100}));
    if (random.percent(15))
      return builtin(random.oneOf({BlockSize, GridSize}), random.between(0, 1));
    return parameter(random.percent(65) ? random.between(2, 3) : random.between(4, 6));
  }

  Expression varying() {
    if (random.percent(12))
      return builtin(random.oneOf({ThreadIndex, BlockIndex}), random.between(0, 2));
    return random.percent(45) ? integers.back().value : random.oneOf(integers).value;
  }

  Expression integer(int depth) {
    if (depth == 0 || random.percent(20))
      return varying();
    Expression left = integer(depth - 1);
    if (strays(12))
      return datum(left);
    if (strays(12)) {
      std::string_view symbol = random.oneOf({"*", "/", "%", "&", "|", "^", "<<", ">>"});
      Expression right = integer(depth - 1);
      return binary(left, symbol, symbol.size() == 2 ? binary(right, "&", literal(3)) : right);
    }
    switch (random.between(0, 11)) {
    case 0:
    case 1:
    case 2:
      return withUniform(left, {"+", "+", "-"});
    case 3:
    case 4: {
      Expression scaled = withUniform(left, {"*"});
      return binary(scaled, "+", integer(depth - 1));
    }
    case 5:
      return binary(random.percent(50) ? uniform() : varying(), "-", left);
    case 6:
      return withUniform(left, {"/", "%"});
    case 7: {
      std::string_view symbol = random.oneOf({"<<", ">>", "&", "|", "^"});
      return binary(left, symbol,
                    literal(symbol.size() == 2 ? random.between(1, 4)
                                               : random.oneOf({1, 3, 5, 6, 31, -2, -8})));
    }
    case 8: {
      Expression lower = random.percent(50) ? extreme("max", left, literal(0)) : left;
      std::string_view function = random.oneOf({"min", "min", "max"});
      return extreme(function, lower, uniform());
    }
    case 9: {
      Expression test = condition(depth - 1);
      return choice(test, left, random.percent(50) ? uniform() : integer(depth - 1));
    }
    case 10:
      return cast(integerType(), left);
    default:
      return withUniform(left, {"*"});
    }
  }

  Expression withUniform(const Expression &left, std::initializer_list<const char *> symbols) {
    std::string_view symbol = random.oneOf(symbols);
    return binary(left, symbol, uniform());
  }

  /// The optimiser merges these into one test.
  Expression pairOfTests() {
    std::string_view symbol = random.oneOf({"<", ">=", "==", "!="});
    Expression limit = literal(random.oneOf({0, 0, 8}));
    Expression first = binary(withUniform(varying(), {"-"}), symbol, limit);
    Expression second = binary(withUniform(varying(), {"-"}), symbol, limit);
    return logical(first, random.oneOf({"&&", "||"}), second);
  }

  Expression condition(int depth) {
    if (depth > 0 && random.percent(30)) {
      Expression left = condition(depth - 1);
      std::string_view symbol = random.oneOf({"&&", "&&", "||"});
      Expression joined = logical(left, symbol, condition(depth - 1));
      return random.percent(20) ? negation(joined) : joined;
    }
    if (random.percent(10))
      return pairOfTests();
    Expression left = strays(15) ? datum(varying()) : integer(std::min(depth, 1));
    std::string_view symbol = random.oneOf({"<", "<", "<", "<=", ">", ">=", "==", "!="});
    return binary(left, symbol, random.percent(80) ? uniform() : varying());
  }

  /// Most writes go to `a`, and most reads to `b`.
  Expression pointer(bool writes) {
    if (!pointers.empty() && random.percent(60))
      return random.oneOf(pointers).value;
    Expression usual = parameter(writes == random.percent(90) ? 0 : 1);
    if (!random.percent(10))
      return usual;
    Expression test = condition(0);
    Expression other = parameter(random.between(0, 1));
    return choice(test, usual, binary(other, "+", integer(1)));
  }

  Statement anyAccess() {
    bool writes = random.percent(60);
    Expression base = pointer(writes);
    Element element = random.oneOf(elements);
    return access(writes, base, element, integer(random.between(0, 3)));
  }

  /// Declares the loop's variable first, so that what follows the loop may use it too.
  void addLoop(int depth, std::vector<Statement> &statements) {
    Type type = integerType();
    Expression low = random.percent(50) ? literal(random.between(-1, 2)) : integer(1);
    Expression high = random.percent(70) ? uniform() : integer(1);
    if (strays(15))
      high = datum(varying());
    Expression stride = random.percent(55) ? literal(1) : uniform();
    auto add = [&](Type kind, const Expression &start, std::string_view test,
                   const Expression &limit, std::string_view step, const Expression &amount) {
      Local counter = declare(kind, start, statements);
      Expression passes = binary(counter.value, test, limit);
      if (random.percent(10))
        passes = logical(passes, "&&", condition(1));
      LoopForm form = random.oneOf({LoopForm::For, LoopForm::For, LoopForm::While, LoopForm::Do});
      ++loopDepth;
      statements.push_back(loop(form, passes, update(counter, step, amount), block(depth - 1)));
      --loopDepth;
    };

    int kind = random.between(0, wild ? 9 : 7);
    if (kind <= 2) {
      add(type, low, random.oneOf({"<", "<", "<="}), high, "+", stride);
    } else if (kind == 3) {
      add(type, high, random.oneOf({">", ">="}), low, "-", stride);
    } else if (kind == 4) {
      Expression end = binary(low, "+", binary(stride, "*", literal(random.between(0, 5))));
      bool up = random.percent(50);
      add(type, up ? low : end, "!=", up ? end : low, up ? "+" : "-", stride);
    } else if (kind <= 6) {
      Expression threads = binary(builtin(BlockSize, 0), "*", builtin(GridSize, 0));
      add(type, Expression(integers.front().value), "<", high, "+", threads);
    } else if (kind == 7) {
      Expression base = parameter(random.between(0, 1));
      add(pointerType, binary(base, "+", low), "<", binary(base, "+", high), "+", stride);
    } else if (kind == 8) {
      bool shifts = random.percent(50);
      add(type, high, ">", literal(0), shifts ? ">>" : "/", literal(shifts ? 1 : 2));
    } else {
      Expression start = random.percent(70) ? literal(1) : uniform();
      std::string_view step = random.oneOf({"*", "<<"});
      add(type, start, "<", high, step, literal(random.between(2, 3)));
    }
  }

  /// A variable that advances in the innermost of two loops.
  void addCursor(std::vector<Statement> &statements) {
    bool isPointer = random.percent(50);
    Expression start = isPointer ? binary(parameter(0), "+", integer(1)) : integer(1);
    Local cursor = declare(isPointer ? pointerType : integerType(), start, statements);
    Statement touch = isPointer ? access(true, cursor.value, elements[0], literal(0))
                                : access(true, parameter(0), elements[0], cursor.value);
    std::vector<Statement> body = {touch, update(cursor, "+", uniform())};
    size_t outerIntegers = integers.size();
    for (int level = 0; level < 2; ++level) {
      std::vector<Statement> nest;
      Local index = declare(integerType(), literal(random.between(-1, 2)), nest);
      std::string_view symbol = random.oneOf({"<", "<="});
      nest.push_back(loop(LoopForm::For, binary(index.value, symbol, uniform()),
                          update(index, "+", literal(1)), sequence(body)));
      body = nest;
    }
    integers.resize(outerIntegers);
    statements.push_back(sequence(body));
  }

  /// A variable that a loop sets to its index, wraps around, or advances by what a branch chose.
  void addCarried(std::vector<Statement> &statements) {
    Type type = integerType();
    Local carried = declare(type, integer(1), statements);
    Local step = declare(intType, literal(1), statements);
    type = integerType();
    Local index = declare(type, integer(0), statements);
    auto set = [](const Local &local, const Expression &value) {
      return assignment(local.value.text, local.value.type, local.slot, value);
    };
    Statement touch = access(true, parameter(0), elements[0], carried.value);
    Expression test = binary(datum(index.value), "<", uniform());
    std::vector<Statement> body = {touch};
    if (int kind = random.between(0, 2); kind == 0) {
      body.push_back(branch(test, set(carried, withUniform(index.value, {"+"})), sequence({})));
    } else if (kind == 1) {
      body.push_back(set(carried, withUniform(withUniform(carried.value, {"+", "-"}), {"%", "&"})));
    } else {
      Statement ifTrue = sequence({set(step, uniform()), anyAccess()});
      body.push_back(branch(test, ifTrue, set(step, uniform())));
      body.push_back(update(carried, "+", step.value));
    }
    Expression passes = binary(index.value, "<", uniform());
    if (random.percent(30))
      passes = logical(passes, "&&", binary(carried.value, "<", uniform()));
    LoopForm form = random.oneOf({LoopForm::For, LoopForm::Do});
    statements.push_back(loop(form, passes, update(index, "+", uniform()), sequence(body)));
    statements.push_back(touch);
  }

  void addStatement(int depth, std::vector<Statement> &statements) {
    int kind = random.between(0, depth > 0 ? 13 : 6);
    if (kind <= 2) {
      statements.push_back(anyAccess());
    } else if (kind == 3) {
      Type type = integerType();
      declare(type, integer(2), statements);
    } else if (kind == 4) {
      Expression base = pointer(random.percent(50));
      declare(pointerType, binary(base, "+", integer(1)), statements);
    } else if (kind == 5) {
      Local local = random.oneOf(!pointers.empty() && random.percent(50) ? pointers : integers);
      std::string_view symbol = random.oneOf({"+", "+", "-"});
      statements.push_back(update(local, symbol, strays(30) ? integer(1) : uniform()));
    } else if (kind == 6) {
      Flow flow =
          loopDepth == 0 ? Flow::Return : random.oneOf({Flow::Break, Flow::Continue, Flow::Return});
      statements.push_back(branch(condition(1), jump(flow), sequence({})));
    } else if (kind <= 10) {
      Expression test = condition(2);
      Statement ifTrue = block(depth - 1);
      statements.push_back(
          branch(test, ifTrue, random.percent(30) ? block(depth - 1) : sequence({})));
    } else if (strays(20)) {
      addCarried(statements);
    } else if (random.percent(10)) {
      addCursor(statements);
    } else {
      addLoop(depth, statements);
    }
  }

  Statement block(int depth) {
    size_t outerIntegers = integers.size();
    size_t outerPointers = pointers.size();
    std::vector<Statement> statements;
    for (int left = random.between(depth == 3 ? 1 : 0, 2); left > 0; --left)
      addStatement(depth, statements);
    if (random.percent(85))
      statements.push_back(anyAccess());
    integers.resize(outerIntegers);
    pointers.resize(outerPointers);
    return sequence(std::move(statements));
  }

  Random random;
  bool wild;
  std::vector<Local> integers;
  std::vector<Local> pointers;
  int loopDepth = 0;
};

} // namespace

// The sink keeps the optimiser from dropping reads.
const std::string_view RandomKernel::declarations = R"(
struct Record { int key; short flags[2]; int rest; };
__shared__ volatile int sink;
)";

RandomKernel::RandomKernel(uint64_t seed) : seed(seed) {
  Generator generator(seed);
  body = generator.kernel();
  variableCount = generator.variableCount;
  source = "__global__ void kernel" + std::to_string(seed) +
           "(int *a, int *b, const int *data, int n, int m, int shift, unsigned u, long w) {\n" +
           body.text + "}\n";
}

Trace RandomKernel::run(const RandomArguments &arguments, const Shape &shape, Dim3 block) const {
  constexpr int64_t iterationsPerBlock = 4000;
  Trace trace;
  Thread thread = {.trace = &trace, .iterationsLeft = iterationsPerBlock};
  BlockBox{.extent = shape.block}.forEachBlock([&](Dim3 index) {
    std::vector<Wide> &values = thread.variables;
    values.clear();
    for (Dim3 triple : {index, block, shape.block, shape.grid})
      values.insert(values.end(), triple.begin(), triple.end());
    values.insert(values.end(), {arguments.a, arguments.b, arguments.n, arguments.m,
                                 arguments.shift, arguments.u, arguments.w});
    values.resize(variableCount);
    body.run(thread);
  });
  return trace;
}

} // namespace memcuda::test
