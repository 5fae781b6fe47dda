// Sparse matrix times vector: clauses bound what analysis cannot, one of them block by block.
// SHARES: 0.4 1
// GPUS: 3
// RANKS: 2
#include <algorithm>

#include "check.h"

__global__ void spmv(const int *rowStart, const int *column, const int *value, const int *x, int *y,
                     int rows) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows)
    return;
  int sum = 0;
  for (int k = rowStart[row]; k < rowStart[row + 1]; ++k)
    sum += value[k] * x[column[k]];
  y[row] = sum;
}

int main() {
  const int rows = 100000;
  std::vector<int> start(rows + 1), length = noise(rows, 9);
  for (int row = 0; row < rows; ++row)
    start[row + 1] = start[row] + length[row];
  std::vector<int> column = noise(start[rows], rows, 2), value = noise(start[rows], 7, 3),
                   x = noise(rows, 50, 4), y(rows);
  auto at = [&](unsigned block) { return start[std::min<int>(block * 128, rows)]; };
#pragma memcuda launch in(x, column, value[at(blockIdx.x) : at(blockIdx.x + 1) - at(blockIdx.x)])
  spmv<<<blocks(rows, 128), 128>>>(start.data(), column.data(), value.data(), x.data(), y.data(),
                                   rows);
  for (int row = 0; row < rows; ++row) {
    int sum = 0;
    for (int k = start[row]; k < start[row + 1]; ++k)
      sum += value[k] * x[column[k]];
    EXPECT(y[row] == sum);
  }
  return ok();
}
