#pragma once

#include <cmath>

__host__ __device__ inline float sumSeries(float x) {
  float term = x, sum = x;
  for (int step = 0; step < 12; ++step) {
    term = logf(1.5f + expf(-term));
    sum += term;
  }
  return sum;
}

__global__ void sumEachSeries(const float *x, float *y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    y[i] = sumSeries(x[i]);
}
