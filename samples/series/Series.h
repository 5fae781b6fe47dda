#pragma once

#include "SumSeries.h"

__global__ void sumEachSeries(const float *x, float *y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    y[i] = sumSeries(x[i]);
}
