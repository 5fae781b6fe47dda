// Solves a sparse linear system by conjugate gradients. A `data` region keeps everything on the
// GPU, where our own kernel and cuBLAS take turns on it; `use_device` gives cuBLAS the addresses.
#include "ConjugateGradient.h"

#include <cstdio>

int main() {
  LinearSystem system(512);
  cublasHandle_t cublas = nullptr;
  checkCublas(cublasCreate(&cublas));

  solve(cublas, system, 150, [](int iteration, float residual) {
    if (iteration % 25 == 0)
      std::printf("Iteration %d leaves a residual of %g.\n", iteration, residual);
  });
  checkCublas(cublasDestroy(cublas));

  int wrong = 0;
  for (int row = 0; row < system.n; ++row)
    wrong += !(std::abs(system.missAt(row)) < 0.01f);
  std::printf("Solved %d equations: %d wrong.\n", system.n, wrong);
  return wrong != 0;
}
