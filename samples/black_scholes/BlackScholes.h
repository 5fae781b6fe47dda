#pragma once

#include "Pricing.h"

__global__ void priceOptions(const float *spot, const float *strike, const float *years,
                             float *call, float *put, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    Prices prices = priceOption(spot[i], strike[i], years[i]);
    call[i] = prices.call;
    put[i] = prices.put;
  }
}
