// Multiplies a sparse matrix by a vector. Which entries a block reads depends on data, so clauses
// say it. Those that mention blockIdx let the matrix go to the GPU piece by piece.
#include "SparseProduct.h"

#include <algorithm>
#include <cstdio>
#include <vector>

int main() {
  const int rows = 100'000;
  std::vector<int> start{0}, columns;
  std::vector<float> values, x(rows), y(rows);
  // Small whole numbers, so that no sum is rounded.
  for (int row = 0; row < rows; ++row) {
    for (int k = 0; k < row % 13; ++k) {
      columns.push_back((row + 7919 * k) % rows);
      values.push_back((row + k) % 11);
    }
    start.push_back(columns.size());
    x[row] = row % 101;
  }

  auto first = [&](int block) { return start[std::min(block * 256, rows)]; };
  auto count = [&](int block) { return first(block + 1) - first(block); };
#pragma memcuda launch in(x, columns[first(blockIdx.x) : count(blockIdx.x)],                       \
                          values[first(blockIdx.x) : count(blockIdx.x)])
  multiplySparse<<<(rows + 255) / 256, 256>>>(start.data(), columns.data(), values.data(), x.data(),
                                              y.data(), rows);

  int wrong = 0;
  for (int row = 0; row < rows; ++row)
    wrong += y[row] != rowProduct(start.data(), columns.data(), values.data(), x.data(), row);
  std::printf("Multiplied %d rows with %zu entries: %d wrong.\n", rows, values.size(), wrong);
  return wrong != 0;
}
