// Adds two vectors. The kernel shows what each block reads and writes, so the launch has no
// clauses.
#include "VectorAdd.h"

#include <cstdio>
#include <numeric>
#include <vector>

int main() {
  const int n = 4'000'000;
  std::vector<float> a(n), b(n, 0.5f), c(n);
  std::iota(a.begin(), a.end(), 0.f);

#pragma memcuda launch
  add<<<(n + 255) / 256, 256>>>(a.data(), b.data(), c.data(), n);

  int wrong = 0;
  for (int i = 0; i < n; ++i)
    wrong += c[i] != a[i] + b[i];
  std::printf("Added %d pairs of numbers: %d wrong.\n", n, wrong);
  return wrong != 0;
}
