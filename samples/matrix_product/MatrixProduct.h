#pragma once

/// An element of the product of `a` and `b`, whose rows have `n` elements.
__host__ __device__ inline float productAt(const float *a, const float *b, int n, int row,
                                           int column) {
  float sum = 0;
  for (int k = 0; k < n; ++k)
    sum += a[row * n + k] * b[k * n + column];
  return sum;
}

/// `a` and `c` are `rows` by `n`, and `b` is `n` by `n`.
__global__ void multiply(const float *a, const float *b, float *c, int rows, int n) {
  int column = blockIdx.x * blockDim.x + threadIdx.x;
  int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row < rows && column < n)
    c[row * n + column] = productAt(a, b, n, row, column);
}

/// The grid that covers `c` with blocks of 32 by 8 threads.
inline dim3 productGrid(int rows, int n) { return dim3((n + 31) / 32, (rows + 7) / 8); }
