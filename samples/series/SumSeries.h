#pragma once

#include <cuda_runtime.h>

#include <cmath>

__host__ __device__ inline float sumSeries(float x) {
  float term = x, sum = x;
  for (int step = 0; step < 12; ++step) {
    term = logf(1.5f + expf(-term));
    sum += term;
  }
  return sum;
}
