#pragma once

/// A row of a sparse matrix times `x`. The row's entries are those from `start[row]` up to
/// `start[row + 1]`.
__host__ __device__ inline float rowProduct(const int *start, const int *columns,
                                            const float *values, const float *x, int row) {
  float sum = 0;
  for (int k = start[row]; k < start[row + 1]; ++k)
    sum += values[k] * x[columns[k]];
  return sum;
}

__global__ void multiplySparse(const int *start, const int *columns, const float *values,
                               const float *x, float *y, int rows) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row < rows)
    y[row] = rowProduct(start, columns, values, x, row);
}
