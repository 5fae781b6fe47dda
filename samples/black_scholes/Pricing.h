#pragma once

#include <cuda_runtime.h>

#include <cmath>

constexpr float interestRate = 0.02f;
constexpr float volatility = 0.3f;

/// The standard normal distribution function, by Abramowitz and Stegun's polynomial.
__host__ __device__ inline float normalDistribution(float x) {
  float k = 1 / (1 + 0.2316419f * fabsf(x));
  float polynomial =
      k * (0.31938153f +
           k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
  float tail = 0.39894228f * expf(-0.5f * x * x) * polynomial;
  return x > 0 ? 1 - tail : tail;
}

struct Prices {
  float call, put;
};

__host__ __device__ inline Prices priceOption(float spot, float strike, float years) {
  float spread = volatility * sqrtf(years);
  float d1 = (logf(spot / strike) + interestRate * years) / spread + spread / 2;
  float n1 = normalDistribution(d1), n2 = normalDistribution(d1 - spread);
  float discounted = strike * expf(-interestRate * years);
  return {spot * n1 - discounted * n2, discounted * (1 - n2) - spot * (1 - n1)};
}
