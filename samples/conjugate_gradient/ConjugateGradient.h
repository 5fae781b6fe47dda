#pragma once

#include "../sparse_product/SparseProduct.h"

#include <cublas_v2.h>
#include <memcuda/memcuda.h>

#include <cmath>
#include <stdexcept>

inline void checkCublas(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw std::runtime_error(cublasGetStatusString(status));
}

/// A x = b, where A is a five-point Laplacian on a square grid with a slightly heavier diagonal.
struct LinearSystem {
  explicit LinearSystem(int side) : n(side * side), b(n), x(n), r(n), p(n), q(n) {
    start.reserve(n + 1);
    columns.reserve(5 * n);
    values.reserve(5 * n);
    for (int row = 0; row < n; ++row) {
      start.push_back(columns.size());
      for (int column : {row - side, row - 1, row, row + 1, row + side}) {
        bool wraps = std::abs(column - row) == 1 && column / side != row / side;
        if (column >= 0 && column < n && !wraps) {
          columns.push_back(column);
          values.push_back(column == row ? 4.02f : -1.f);
        }
      }
      b[row] = row % 17 - 8;
    }
    start.push_back(columns.size());
  }

  /// One element of b - A x, computed on the host.
  float missAt(int row) const {
    return b[row] - rowProduct(start.data(), columns.data(), values.data(), x.data(), row);
  }

  int n;
  memcuda::vector<int> start, columns;
  memcuda::vector<float> values, b, x;
  /// The solver's residual, its direction, and A times that.
  memcuda::vector<float> r, p, q;
};

// These two take device pointers, and return r . r, the square of the residual.

/// Starts from x = 0.
inline float begin(cublasHandle_t cublas, int n, const float *b, float *x, float *r, float *p) {
  float square = 0;
  cudaMemsetAsync(x, 0, n * sizeof(float));
  checkCublas(cublasScopy(cublas, n, b, 1, r, 1));
  checkCublas(cublasScopy(cublas, n, b, 1, p, 1));
  checkCublas(cublasSdot(cublas, n, r, 1, r, 1, &square));
  return square;
}

/// Moves x along p, given q = A p, and chooses the next direction.
inline float advance(cublasHandle_t cublas, int n, float square, const float *q, float *x, float *r,
                     float *p) {
  float curvature = 0, nextSquare = 0;
  checkCublas(cublasSdot(cublas, n, p, 1, q, 1, &curvature));
  float forward = square / curvature, back = -forward;
  checkCublas(cublasSaxpy(cublas, n, &forward, p, 1, x, 1));
  checkCublas(cublasSaxpy(cublas, n, &back, q, 1, r, 1));
  checkCublas(cublasSdot(cublas, n, r, 1, r, 1, &nextSquare));
  float carried = nextSquare / square, one = 1;
  checkCublas(cublasSscal(cublas, n, &carried, p, 1));
  checkCublas(cublasSaxpy(cublas, n, &one, r, 1, p, 1));
  return nextSquare;
}

template <class Report>
void solve(cublasHandle_t cublas, LinearSystem &system, int iterations, Report &&report) {
  const int n = system.n;
  const float *b = system.b.data();
  float *x = system.x.data(), *r = system.r.data(), *p = system.p.data(), *q = system.q.data();
  float square = 0;

#pragma memcuda data keep(system.start, system.columns, system.values, system.b, system.x)         \
    scratch(system.r, system.p, system.q)
  {
#pragma memcuda use_device(x, r, p) in(b)
    square = begin(cublas, n, b, x, r, p);

    for (int iteration = 1; iteration <= iterations; ++iteration) {
#pragma memcuda launch
      multiplySparse<<<(n + 255) / 256, 256>>>(system.start.data(), system.columns.data(),
                                               system.values.data(), p, q, n);
#pragma memcuda use_device(x, r, p) in(q)
      square = advance(cublas, n, square, q, x, r, p);
      report(iteration, std::sqrt(square));
    }
  }
}
