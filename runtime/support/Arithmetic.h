#pragma once

#include <cstdint>

namespace memcuda {

inline constexpr int64_t KiB = 1 << 10;
inline constexpr int64_t MiB = 1 << 20;
inline constexpr int64_t GiB = 1 << 30;

// The divisor is positive; the dividend may have any sign.
template <class T> constexpr T floorDivide(T dividend, T divisor) {
  T quotient = dividend / divisor;
  return quotient * divisor > dividend ? quotient - 1 : quotient;
}

template <class T> constexpr T ceilDivide(T dividend, T divisor) {
  T quotient = dividend / divisor;
  return quotient * divisor < dividend ? quotient + 1 : quotient;
}

/// The first value from `value` on that equals `like` modulo `alignment`, a power of two.
constexpr int64_t alignLike(int64_t value, int64_t like, int64_t alignment) {
  return value + ((like - value) & (alignment - 1));
}

constexpr int64_t alignUp(int64_t value, int64_t alignment) {
  return alignLike(value, 0, alignment);
}

} // namespace memcuda
