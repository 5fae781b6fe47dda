#include "rewriter/cpu/PtxInstruction.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringSwitch.h"

using namespace llvm;

namespace memcuda::cpu {
namespace {

using abi::RoundedOperation;

std::optional<CmpInst::Predicate> takePredicate(PtxStatement &statement, const PtxType &type) {
  struct Comparison {
    StringLiteral name;
    CmpInst::Predicate floating;
    CmpInst::Predicate integer = CmpInst::BAD_ICMP_PREDICATE;
  };
  static constexpr std::array<Comparison, 14> comparisons = {{
      {"eq", CmpInst::FCMP_OEQ, CmpInst::ICMP_EQ},
      {"ne", CmpInst::FCMP_ONE, CmpInst::ICMP_NE},
      {"lt", CmpInst::FCMP_OLT, CmpInst::ICMP_ULT},
      {"le", CmpInst::FCMP_OLE, CmpInst::ICMP_ULE},
      {"gt", CmpInst::FCMP_OGT, CmpInst::ICMP_UGT},
      {"ge", CmpInst::FCMP_OGE, CmpInst::ICMP_UGE},
      {"equ", CmpInst::FCMP_UEQ},
      {"neu", CmpInst::FCMP_UNE},
      {"ltu", CmpInst::FCMP_ULT},
      {"leu", CmpInst::FCMP_ULE},
      {"gtu", CmpInst::FCMP_UGT},
      {"geu", CmpInst::FCMP_UGE},
      {"num", CmpInst::FCMP_ORD},
      {"nan", CmpInst::FCMP_UNO},
  }};
  for (const auto &[name, floating, integer] : comparisons) {
    if (!statement.take({name}))
      continue;
    if (type.isFloat())
      return floating;
    if (integer != CmpInst::BAD_ICMP_PREDICATE)
      return type.sign == Sign::Signed ? ICmpInst::getSignedPredicate(integer) : integer;
  }
  return std::nullopt;
}

} // namespace

bool PtxInstruction::translateArithmetic() {
  if (statement.types.empty() || statement.operands.size() < 2)
    return false;
  const PtxType &type = statement.types[0];
  // Flushing changes only subnormal numbers, and the exact result is a valid approximation.
  statement.take({"ftz", "approx", "full"});
  Value *result = nullptr;
  if (opcode == "mov") {
    result = registers.read(operand(1), type.bits());
  } else if (opcode == "selp") {
    result =
        builder.CreateSelect(registers.read(operand(3), 1), registers.read(operand(1), type.bits()),
                             registers.read(operand(2), type.bits()));
  } else if (opcode == "set" || opcode == "setp") {
    result = compare();
  } else if (opcode == "cvt") {
    result = convert();
  } else if (opcode == "dp4a" || opcode == "dp2a") {
    result = dotProduct();
  } else if (opcode.starts_with("v")) {
    result = packedIntegers();
  } else if (statement.types.size() == 1) {
    result = type.isFloat() ? floating() : integer();
  }
  if (result)
    registers.write(operand(0), result, type.sign);
  return result != nullptr;
}

Value *PtxInstruction::convert() {
  if (statement.types.size() != 2)
    return nullptr;
  const PtxType &to = statement.types[0];
  const PtxType &from = statement.types[1];
  std::optional<Rounding> integral = statement.takeRounding("i");
  Rounding rounding = statement.takeRounding().value_or(Rounding::Nearest);
  Values lanes;
  // To make a pair, the instruction takes its upper half first.
  for (size_t index = statement.operands.size() - 1; index > 0; --index) {
    for (Value *value : readLanes(index, from)) {
      if (integral)
        value = builder.roundToIntegral(value, *integral);
      if (to.isFloat())
        value = toBits(value, to, rounding, from.sign);
      else if (from.isFloat())
        value = builder.toInteger(value, to.element, to.sign);
      else
        value = builder.CreateIntCast(value, to.element, from.sign == Sign::Signed);
      lanes.push_back(value);
    }
  }
  return registers.join(lanes);
}

Value *PtxInstruction::compare() {
  const PtxType &from = statement.types.back();
  const PtxType &to = statement.types.front();
  std::optional<CmpInst::Predicate> predicate = takePredicate(statement, from);
  if (!predicate || (opcode == "setp" && from.lanes != 1))
    return nullptr;
  Values lanes;
  for (auto [a, b] : zip(readLanes(1, from), readLanes(2, from))) {
    Value *holds = builder.CreateCmp(*predicate, a, b);
    if (opcode == "setp")
      return holds;
    // Truth is 1.0 in a floating-point result, and all ones in an integer.
    Type *lane = builder.getIntNTy(to.bits() / from.lanes);
    Value *truth = to.isFloat() ? builder.CreateBitCast(ConstantFP::get(to.element, 1), lane)
                                : Constant::getAllOnesValue(lane);
    lanes.push_back(builder.CreateSelect(holds, truth, Constant::getNullValue(lane)));
  }
  return registers.join(lanes);
}

/// The video instructions, such as `vadd4`, on two or four integers in 32 bits.
Value *PtxInstruction::packedIntegers() {
  if (!(opcode.ends_with("2") || opcode.ends_with("4")) || statement.types.size() < 2)
    return nullptr;
  unsigned count = opcode.back() - '0';
  StringRef name = opcode.drop_front().drop_back();
  auto widened = [&](size_t index, const PtxType &type) {
    return map_to_vector(
        readLanes(index, {builder.getIntNTy(32 / count), count}), [&](Value *lane) {
          return builder.CreateIntCast(lane, builder.getInt32Ty(), type.sign == Sign::Signed);
        });
  };
  std::optional<CmpInst::Predicate> predicate =
      takePredicate(statement, {builder.getInt32Ty(), 1, Sign::Signed});
  bool saturates = statement.take({"sat"});
  int lowest = statement.types[0].sign == Sign::Signed ? minIntN(32 / count) : 0;
  int highest = lowest + maxUIntN(32 / count);
  auto pick = [&](Intrinsic::ID which, Value *a, Value *b) {
    return builder.CreateBinaryIntrinsic(which, a, b);
  };

  Values lanes;
  Value *total = registers.read(operand(3), 32);
  for (auto [a, b] :
       zip(widened(1, statement.types.end()[-2]), widened(2, statement.types.end()[-1]))) {
    Value *value = nullptr;
    if (name == "add" || name == "avrg")
      value = builder.CreateAdd(a, b);
    else if (name == "sub")
      value = builder.CreateSub(a, b);
    else if (name == "absdiff")
      value = pick(Intrinsic::abs, builder.CreateSub(a, b), builder.getFalse());
    else if (name == "min" || name == "max")
      value = pick(name == "min" ? Intrinsic::smin : Intrinsic::smax, a, b);
    else if (name == "set" && predicate)
      value = builder.CreateZExt(builder.CreateICmp(*predicate, a, b), builder.getInt32Ty());
    else
      return nullptr;
    if (name == "avrg") {
      // Halves round away from zero.
      Value *bias = builder.CreateZExt(builder.CreateIsNotNeg(value), value->getType());
      value = builder.CreateAShr(builder.CreateAdd(value, bias), 1);
    }
    if (saturates) {
      value = pick(Intrinsic::smax, value, builder.getInt32(lowest));
      value = pick(Intrinsic::smin, value, builder.getInt32(highest));
    }
    total = builder.CreateAdd(total, value);
    lanes.push_back(builder.CreateTrunc(value, builder.getIntNTy(32 / count)));
  }
  return statement.take({"add"}) ? total : registers.join(lanes);
}

Value *PtxInstruction::dotProduct() {
  unsigned count = opcode == "dp4a" ? 4 : 2;
  statement.take({"lo"});
  unsigned firstByte = statement.take({"hi"}) ? 2 : 0;
  Values left = readLanes(1, {builder.getIntNTy(32 / count), count});
  Values right = readLanes(2, {builder.getInt8Ty(), 4});
  Value *sum = registers.read(operand(3), 32);
  for (auto [a, b] : zip(left, drop_begin(right, firstByte))) {
    Value *x =
        builder.CreateIntCast(a, sum->getType(), statement.types.front().sign == Sign::Signed);
    Value *y =
        builder.CreateIntCast(b, sum->getType(), statement.types.back().sign == Sign::Signed);
    sum = builder.CreateAdd(sum, builder.CreateMul(x, y));
  }
  return sum;
}

Value *PtxInstruction::floating() {
  const PtxType &type = statement.types[0];
  Rounding rounding = statement.takeRounding().value_or(Rounding::Nearest);
  bool propagateNaN = statement.take({"NaN"});
  bool saturates = statement.take({"sat"});
  bool rectifies = statement.take({"relu"});
  SmallVector<Values> inputs(type.lanes);
  for (size_t index = 1; index < statement.operands.size(); ++index) {
    for (auto [lane, value] : zip(inputs, readLanes(index, type)))
      lane.push_back(value);
  }
  Values lanes;
  for (const Values &in : inputs) {
    Value *value = floatingLane(in, rounding, propagateNaN);
    if (!value)
      return nullptr;
    if (saturates)
      value = builder.saturate(value);
    if (rectifies)
      value = builder.CreateMaximum(value, ConstantFP::getZero(value->getType()));
    lanes.push_back(toBits(value, type));
  }
  return registers.join(lanes);
}

Value *PtxInstruction::floatingLane(const Values &in, Rounding rounding, bool propagateNaN) {
  Value *x = in[0];
  if (in.size() == 3 && (opcode == "fma" || opcode == "mad"))
    return builder.compute(RoundedOperation::MultiplyAdd, rounding, in);
  if (in.size() == 2) {
    if (opcode == "min")
      return propagateNaN ? builder.CreateMinimum(x, in[1]) : builder.CreateMinimumNum(x, in[1]);
    if (opcode == "max")
      return propagateNaN ? builder.CreateMaximum(x, in[1]) : builder.CreateMaximumNum(x, in[1]);
    auto operation = StringSwitch<std::optional<RoundedOperation>>(opcode)
                         .Case("add", RoundedOperation::Add)
                         .Case("sub", RoundedOperation::Subtract)
                         .Case("mul", RoundedOperation::Multiply)
                         .Case("div", RoundedOperation::Divide)
                         .Default(std::nullopt);
    return operation ? builder.compute(*operation, rounding, in) : nullptr;
  }
  if (in.size() != 1)
    return nullptr;
  if (opcode == "neg")
    return builder.CreateFNeg(x);
  if (opcode == "rcp")
    return builder.compute(RoundedOperation::Divide, rounding,
                           {ConstantFP::get(x->getType(), 1), x});
  if (opcode == "sqrt" || opcode == "rsqrt") {
    Value *root = builder.compute(RoundedOperation::SquareRoot, rounding, in);
    return opcode == "sqrt" ? root : builder.reciprocal(root);
  }
  Intrinsic::ID intrinsic = StringSwitch<Intrinsic::ID>(opcode)
                                .Case("abs", Intrinsic::fabs)
                                .Case("cos", Intrinsic::cos)
                                .Case("ex2", Intrinsic::exp2)
                                .Case("lg2", Intrinsic::log2)
                                .Case("sin", Intrinsic::sin)
                                .Case("tanh", Intrinsic::tanh)
                                .Default(Intrinsic::not_intrinsic);
  return intrinsic == Intrinsic::not_intrinsic ? nullptr
                                               : builder.CreateUnaryIntrinsic(intrinsic, x);
}

Value *PtxInstruction::integer() {
  const PtxType &type = statement.types[0];
  if (type.lanes != 1)
    return nullptr;
  bool isSigned = type.sign == Sign::Signed;
  auto in = [&](size_t index) { return registers.read(operand(index), type.bits()); };
  if (opcode == "not")
    return builder.CreateNot(in(1));
  if (opcode == "neg")
    return builder.CreateNeg(in(1));
  if (opcode == "prmt")
    return builder.permuteBytes(in(1), in(2), in(3));
  if (opcode == "min")
    return builder.CreateBinaryIntrinsic(isSigned ? Intrinsic::smin : Intrinsic::umin, in(1),
                                         in(2));
  if (opcode == "max")
    return builder.CreateBinaryIntrinsic(isSigned ? Intrinsic::smax : Intrinsic::umax, in(1),
                                         in(2));
  if (opcode == "mul" || opcode == "mad") {
    statement.take({"lo"});
    Value *product = statement.take({"hi"}) ? builder.multiplyHigh(in(1), in(2), type.sign)
                                            : builder.CreateMul(in(1), in(2));
    return opcode == "mul" ? product : builder.CreateAdd(product, in(3));
  }
  if (opcode == "shl" || opcode == "shr") {
    auto right = isSigned ? Instruction::AShr : Instruction::LShr;
    Value *amount = builder.CreateBinaryIntrinsic(Intrinsic::umin, registers.read(operand(2), 32),
                                                  builder.getInt32(type.bits()));
    return builder.shift(opcode == "shl" ? Instruction::Shl : right, in(1),
                         builder.CreateZExtOrTrunc(amount, type.element));
  }
  if (opcode == "shf") {
    statement.take({"r", "wrap"});
    Value *amount =
        statement.take({"clamp"})
            ? builder.CreateBinaryIntrinsic(Intrinsic::umin, in(3), builder.getInt32(32))
            : builder.CreateAnd(in(3), 31);
    amount = builder.CreateZExt(amount, builder.getInt64Ty());
    Value *pair = registers.join({in(1), in(2)});
    return statement.take({"l"}) ? registers.split(builder.CreateShl(pair, amount), 2)[1]
                                 : registers.split(builder.CreateLShr(pair, amount), 2)[0];
  }
  auto binary = StringSwitch<std::optional<Instruction::BinaryOps>>(opcode)
                    .Case("add", Instruction::Add)
                    .Case("sub", Instruction::Sub)
                    .Case("and", Instruction::And)
                    .Case("or", Instruction::Or)
                    .Case("xor", Instruction::Xor)
                    .Default(std::nullopt);
  return binary ? builder.CreateBinOp(*binary, in(1), in(2)) : nullptr;
}

PtxInstruction::Values PtxInstruction::readLanes(size_t index, const PtxType &type) {
  Values lanes = registers.split(registers.read(operand(index), type.bits()), type.lanes);
  for (Value *&lane : lanes)
    lane = toNumber(lane, type);
  return lanes;
}

Value *PtxInstruction::toNumber(Value *bits, const PtxType &type) {
  if (type.element->isBFloatTy()) {
    Value *upper = builder.CreateShl(builder.CreateZExt(bits, builder.getInt32Ty()), 16);
    return builder.CreateBitCast(upper, builder.getFloatTy());
  }
  Value *number = builder.CreateBitCast(bits, type.element);
  return type.element->isHalfTy() ? builder.CreateFPExt(number, builder.getFloatTy()) : number;
}

Value *PtxInstruction::toBits(Value *number, const PtxType &type, Rounding rounding, Sign sign) {
  return builder.CreateBitCast(builder.toFloat(number, type.element, rounding, sign),
                               builder.getIntNTy(type.elementBits()));
}

} // namespace memcuda::cpu
