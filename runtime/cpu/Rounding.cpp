#include "runtime/cpu/Support.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cfenv>
#include <cmath>
#include <limits>

using memcuda::abi::RoundedOperation;
using memcuda::abi::Rounding;

namespace {

class RoundingScope {
public:
  explicit RoundingScope(Rounding rounding) {
    constexpr std::array modes = {FE_TONEAREST, FE_TOWARDZERO, FE_UPWARD, FE_DOWNWARD};
    std::fesetround(modes[static_cast<size_t>(rounding)]);
  }
  RoundingScope(const RoundingScope &) = delete;
  RoundingScope &operator=(const RoundingScope &) = delete;
  ~RoundingScope() { std::fesetround(previous); }

private:
  int previous = std::fegetround();
};

template <class T> T apply(RoundedOperation operation, T a, T b, T c) {
  switch (operation) {
  case RoundedOperation::Add:
    return a + b;
  case RoundedOperation::Subtract:
    return a - b;
  case RoundedOperation::Multiply:
    return a * b;
  case RoundedOperation::Divide:
    return a / b;
  case RoundedOperation::SquareRoot:
    return std::sqrt(a);
  case RoundedOperation::MultiplyAdd:
    break;
  }
  return std::fma(a, b, c);
}

template <class T> T compute(RoundedOperation operation, Rounding rounding, T a, T b, T c) {
  RoundingScope scope(rounding);
  // The volatile accesses keep the compiler from moving the arithmetic out of the scope.
  volatile T first = a;
  volatile T result = apply<T>(operation, first, b, c);
  return result;
}

long double roundToInteger(long double value, Rounding rounding) {
  switch (rounding) {
  case Rounding::TowardZero:
    return std::trunc(value);
  case Rounding::Up:
    return std::ceil(value);
  case Rounding::Down:
    return std::floor(value);
  case Rounding::Nearest:
    break;
  }
  return std::rint(value);
}

static_assert(std::numeric_limits<long double>::digits >= 64, "must hold any 64-bit integer");

double roundToFormat(long double value, int precision, int maxExponent, Rounding rounding) {
  if (value == 0 || !std::isfinite(value))
    return static_cast<double>(value);
  int lastPlace = std::max(std::ilogb(value), 1 - maxExponent) - (precision - 1);
  long double rounded =
      std::ldexp(roundToInteger(std::ldexp(value, -lastPlace), rounding), lastPlace);
  double largest = std::ldexp(2 - std::ldexp(1.0, 1 - precision), maxExponent);
  if (std::fabs(rounded) <= largest)
    return static_cast<double>(rounded);
  bool outward =
      rounding == Rounding::Nearest || rounding == (value > 0 ? Rounding::Up : Rounding::Down);
  double magnitude = outward ? std::numeric_limits<double>::infinity() : largest;
  return value > 0 ? magnitude : -magnitude;
}

} // namespace

float memcuda_v1_compute_float(RoundedOperation operation, Rounding rounding, float a, float b,
                               float c) {
  return compute(operation, rounding, a, b, c);
}

double memcuda_v1_compute_double(RoundedOperation operation, Rounding rounding, double a, double b,
                                 double c) {
  return compute(operation, rounding, a, b, c);
}

double memcuda_v1_round_double(double value, int32_t precision, int32_t maxExponent,
                               Rounding rounding) {
  return roundToFormat(value, precision, maxExponent, rounding);
}

double memcuda_v1_round_signed(int64_t value, int32_t precision, int32_t maxExponent,
                               Rounding rounding) {
  return roundToFormat(value, precision, maxExponent, rounding);
}

double memcuda_v1_round_unsigned(uint64_t value, int32_t precision, int32_t maxExponent,
                                 Rounding rounding) {
  return roundToFormat(value, precision, maxExponent, rounding);
}

uint16_t memcuda_v1_atomic_add_bfloat(uint16_t *address, float value) {
  std::atomic_ref<uint16_t> target(*address);
  uint16_t old = target.load();
  for (;;) {
    float sum = std::bit_cast<float>(uint32_t{old} << 16) + value;
    auto rounded = static_cast<float>(roundToFormat(sum, 8, 127, Rounding::Nearest));
    if (target.compare_exchange_weak(old, std::bit_cast<uint32_t>(rounded) >> 16))
      return old;
  }
}
