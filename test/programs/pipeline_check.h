// What the tests of pipelines share.
#pragma once
#include "statistics.h"

constexpr int n = 4096, frames = 40;

static __global__ void add(const int *in, int *out, int amount) {
  out[globalX()] = in[globalX()] + amount;
}

static __global__ void accumulate(const int *in, int *totals) {
  totals[globalX()] += in[globalX()];
}

inline bool allAre(const int *values, int expected, int count = n) {
  return std::count(values, values + count, expected) == count;
}

/// 0 + 1 + … + (count - 1).
constexpr int triangle(int count) { return count * (count - 1) / 2; }
