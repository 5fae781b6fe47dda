// Twelve exponentials and logarithms an element: heavy for a CPU, yet on a GPU the time still goes
// into moving the data.
#include "Series.h"

#include <cstdio>
#include <vector>

int main() {
  const int n = 200'000;
  std::vector<float> x(n), y(n);
  for (int i = 0; i < n; ++i)
    x[i] = (i % 4999) * 0.001f;

#pragma memcuda launch
  sumEachSeries<<<(n + 255) / 256, 256>>>(x.data(), y.data(), n);

  int right = 0;
  for (int i = 0; i < n; ++i)
    right += std::abs(y[i] - sumSeries(x[i])) < 1e-4f;
  std::printf("Summed %d series: %d wrong.\n", n, n - right);
  return right != n;
}
