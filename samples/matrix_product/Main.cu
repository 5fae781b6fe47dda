// Multiplies two matrices. Every row of blocks reads all of `b`, which is uploaded only once.
#include "MatrixProduct.h"

#include <cstdio>
#include <vector>

int main() {
  const int n = 300, elements = n * n;
  std::vector<float> a(elements), b(elements), c(elements);
  // Small whole numbers, so that no sum is rounded.
  for (int i = 0; i < elements; ++i) {
    a[i] = i % 17;
    b[i] = i % 23;
  }

#pragma memcuda launch
  multiply<<<productGrid(n, n), dim3(32, 8)>>>(a.data(), b.data(), c.data(), n, n);

  int wrong = 0;
  for (int i = 0; i < elements; ++i)
    wrong += c[i] != productAt(a.data(), b.data(), n, i / n, i % n);
  std::printf("Multiplied two %d by %d matrices: %d elements wrong.\n", n, n, wrong);
  return wrong != 0;
}
