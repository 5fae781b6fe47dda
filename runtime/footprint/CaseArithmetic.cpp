// Products, quotients, shifts and masks. By a constant they stay exact: a quotient is a new
// variable, tied to its dividend by a constraint on the remainder.
#include "runtime/footprint/Case.h"
#include "runtime/support/Arithmetic.h"

namespace memcuda {

using abi::Node;
using abi::Op;

namespace {

/// Larger divisors and products are not worth the risk of overflow.
constexpr Wide largestFactor = Wide{1} << 62;

Interval productRange(Interval a, Interval b) { return hull(a * b.low, a * b.high); }

} // namespace

Form Case::multiply(const Form &a, const Form &b, unsigned width) {
  Form first = system.folded(a);
  Form second = system.folded(b);
  if (second.isConstant())
    return first * static_cast<int64_t>(second.constant);
  if (first.isConstant())
    return second * static_cast<int64_t>(first.constant);
  Interval product = productRange(system.range(first), system.range(second));
  return Interval{-largestFactor, largestFactor}.contains(product) ? opaque(product)
                                                                   : anything(width);
}

/// `dividend` is a true integer, and `divisor` is positive.
Form Case::floorQuotient(const Form &dividend, int64_t divisor) {
  // Terms that divide evenly are set aside, so `(block * 256 + thread) / 32` and `thread % 32`
  // share one variable.
  Form whole = floorDivide<Wide>(dividend.constant, divisor);
  Form rest = dividend.constant - whole.constant * divisor;
  dividend.forEachTerm([&](int variable, int64_t coefficient) {
    if (coefficient % divisor == 0)
      whole.set(variable, coefficient / divisor);
    else
      rest.set(variable, coefficient);
  });

  for (const Quotient &made : quotientsMade)
    if (made.divisor == divisor && made.dividend.constant == rest.constant &&
        made.dividend.hasTermsOf(rest))
      return whole + made.result;

  Interval range = system.range(rest);
  Form quotient =
      variable({floorDivide<Wide>(range.low, divisor), floorDivide<Wide>(range.high, divisor)});
  Form remainder = rest - quotient * divisor;
  if (!system.quickRange(remainder).isModest())
    exact = false;
  else if (!quotient.isConstant())
    system.require(remainder, {0, divisor - 1});
  quotientsMade.push_back({rest, divisor, quotient});
  return whole + quotient;
}

Form Case::divide(const Node &node, Sign sign, bool wantRemainder) {
  Form dividend = integer(node.a, sign);
  Form divisor = integer(node.b, sign);
  if (!divisor.isConstant() || magnitude(divisor.constant) > largestFactor)
    return divideByVarying(dividend, divisor, wantRemainder);
  if (divisor.constant == 0)
    return anything(node.width);

  // Division rounds towards zero, so a negative dividend is divided as its opposite.
  std::optional<bool> negative = atMost(dividend, -1);
  if (!negative)
    return divideByVarying(dividend, divisor, wantRemainder);
  int64_t dividendSign = *negative ? -1 : 1;
  Form positive;
  if (!positive.addScaled(dividend, dividendSign))
    return anything(node.width);
  auto size = static_cast<int64_t>(magnitude(divisor.constant));
  Form quotient = floorQuotient(positive, size) * dividendSign;
  if (wantRemainder)
    return dividend - quotient * size;
  return divisor.constant < 0 ? quotient * -1 : quotient;
}

/// Division by zero is undefined, so a divisor is taken to be at least 1 in size.
Form Case::divideByVarying(const Form &dividend, const Form &divisor, bool wantRemainder) {
  Interval top = system.range(dividend);
  Interval bottom = system.range(divisor);
  if (wantRemainder) {
    Wide limit = std::max<Wide>({-bottom.low, bottom.high, 1}) - 1;
    return opaque(intersect(hull(top, {0, 0}), {-limit, limit}));
  }
  if (bottom.low < 0 || bottom.high <= 0)
    return opaque(hull(top, top * -1));
  Wide least = std::max<Wide>(bottom.low, 1);
  return opaque(hull(Interval{top.low / least, top.high / least},
                     {top.low / bottom.high, top.high / bottom.high}));
}

Form Case::shift(const Node &node) {
  Interval amounts = system.range(integer(node.b, Sign::Unsigned));
  bool fixed = amounts.isPoint() && amounts.low < std::min<int>(node.width, 63);
  if (node.op == Op::ShiftLeft) {
    if (amounts.high >= std::min<int>(node.width, 63))
      return anything(node.width);
    Form factor = opaque({Wide{1} << amounts.low, Wide{1} << amounts.high});
    return multiply(value(node.a), factor, node.width);
  }
  Form shifted = integer(node.a, node.op == Op::ShiftRightSigned ? Sign::Signed : Sign::Unsigned);
  if (fixed)
    return floorQuotient(shifted, int64_t{1} << amounts.low);
  Interval range = system.range(shifted);
  int least = static_cast<int>(std::min<Wide>(amounts.low, 64));
  int most = static_cast<int>(std::min<Wide>(amounts.high, 64));
  return opaque(hull(Interval{range.low >> least, range.high >> least},
                     {range.low >> most, range.high >> most}));
}

/// `form & mask`, if the mask is one run of bits. `form` need only be right modulo 2^width.
std::optional<Form> Case::masked(const Form &form, uint64_t mask, unsigned width) {
  if (mask == 0)
    return Form(0);
  int low = std::countr_zero(mask);
  int high = std::bit_width(mask);
  bool toTop = high == static_cast<int>(width);
  if (std::popcount(mask) != high - low || (toTop ? low : high) > 62 ||
      !system.quickRange(form).isModest())
    return std::nullopt;
  auto roundedDown = [&](int bits) {
    int64_t unit = int64_t{1} << bits;
    return floorQuotient(form, unit) * unit;
  };
  Form kept = roundedDown(low);
  return toTop ? kept : kept - roundedDown(high);
}

Form Case::bitwise(const Node &node) {
  auto allBits = static_cast<uint64_t>(rangeOfType(node.width, Sign::Unsigned).high);
  Form a = value(node.a);
  Form b = value(node.b);
  if (a.isConstant())
    std::swap(a, b);
  if (b.isConstant()) {
    // With x = a & b: a | b = a + b − x, and a ^ b = a + b − 2x.
    uint64_t mask = static_cast<uint64_t>(b.constant) & allBits;
    std::optional<Form> both =
        a.isConstant() ? Form(a.constant & mask) : masked(a, mask, node.width);
    if (!both)
      if (std::optional<Form> others = masked(a, ~mask & allBits, node.width))
        both = a - *others;
    if (both && node.op == Op::And)
      return *both;
    if (both)
      return a + b - *both * (node.op == Op::Or ? 1 : 2);
  }

  // Otherwise only the bits that the smaller operand can have are in doubt.
  auto largest = [&](const Form &form) {
    Interval range = system.range(form);
    return range.low < 0 || range.high > allBits ? allBits : static_cast<uint64_t>(range.high);
  };
  if (largest(a) < largest(b))
    std::swap(a, b);
  uint64_t smaller = largest(b);
  if (node.op == Op::And)
    return opaque({0, smaller});
  auto doubtful = static_cast<uint64_t>((Wide{1} << std::bit_width(smaller)) - 1);
  std::optional<Form> kept = masked(a, ~doubtful & allBits, node.width);
  return kept ? *kept + opaque({0, doubtful}) : anything(node.width);
}

} // namespace memcuda
