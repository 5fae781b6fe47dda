// Expectations that a kernel checks itself. The same values must hold on a GPU and on the CPU.
#pragma once
#include "check.h"

#include <cstring>

struct Tally {
  int passed = 0;
  int failed = 0;
};

/// What a checking kernel knows as `in`.
struct Probe {
  unsigned long long zero;

  /// `value`, hidden from the compiler, so that the operation under test happens at run time.
  template <class T> __device__ T operator()(T value) const {
    unsigned long long bits = 0;
    memcpy(&bits, &value, sizeof(value));
    bits ^= zero;
    memcpy(static_cast<void *>(&value), &bits, sizeof(value));
    return value;
  }
};

#define CHECK(...)                                                                                 \
  do {                                                                                             \
    bool holds = (__VA_ARGS__);                                                                    \
    if (!holds)                                                                                    \
      printf("%s:%d: expected %s\n", __FILE__, __LINE__, #__VA_ARGS__);                            \
    passed += holds;                                                                               \
    failed += !holds;                                                                              \
  } while (0)

/// Defines a kernel whose body is the function that follows, which can CHECK.
#define CHECKING_KERNEL(name)                                                                      \
  __device__ __forceinline__ void name##Body(Probe in, int &passed, int &failed);                  \
  __global__ void name(Tally *tally, Probe in) {                                                   \
    Tally result;                                                                                  \
    name##Body(in, result.passed, result.failed);                                                  \
    *tally = result;                                                                               \
  }                                                                                                \
  __device__ __forceinline__ void name##Body(Probe in, int &passed, int &failed)

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a kernel's name.
#define RUN_CHECKS(kernel)                                                                         \
  do {                                                                                             \
    Tally tally;                                                                                   \
    _Pragma("memcuda launch") kernel<<<1, 1>>>(&tally, Probe{0});                                  \
    allPassed &= tally.passed > 0 && tally.failed == 0;                                            \
  } while (0)
// NOLINTEND(bugprone-macro-parentheses)

__device__ inline bool near(double value, double expected, double tolerance) {
  return fabs(value - expected) <= tolerance * fabs(expected);
}
