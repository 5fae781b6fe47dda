// Adds two vectors with a grid that fits the GPU, not the data. Each block touches many short runs,
// spread over the whole of each array.
#include "GridStrideAdd.h"

#include <cstdio>
#include <numeric>
#include <vector>

int main() {
  const int n = 1'000'003;
  std::vector<float> a(n), b(n, 0.5f), c(n);
  std::iota(a.begin(), a.end(), 0.f);

#pragma memcuda launch
  addStrided<<<residentBlocks(), 256>>>(a.data(), b.data(), c.data(), n);

  int wrong = 0;
  for (int i = 0; i < n; ++i)
    wrong += c[i] != a[i] + b[i];
  std::printf("Added %d pairs of numbers: %d wrong.\n", n, wrong);
  return wrong != 0;
}
