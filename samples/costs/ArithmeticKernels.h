// Kernels for the fit whose time goes to arithmetic.
#pragma once

#include "MemoryKernels.h"

template <class T> __global__ void iterateLogistic(const T *in, T *out, int steps, int n) {
  if (int i = threadNumber(); i < n) {
    T x = in[i];
    for (int step = 0; step < steps; ++step)
      x = T(3.7) * x * (1 - x);
    out[i] = x;
  }
}

template <class T> __global__ void swingCoupled(const T *in, T *out, int steps, int n) {
  if (int i = threadNumber(); i < n) {
    constexpr T time = 0.01;
    T a = in[i], b = -a, c = a * a, speedA = 0, speedB = 1, speedC = -1;
    for (int step = 0; step < steps; ++step) {
      T pullA = b + c - 3 * a, pullB = a + c - 3 * b, pullC = a + b - 3 * c;
      a += time * speedA;
      b += time * speedB;
      c += time * speedC;
      speedA += time * pullA;
      speedB += time * pullB;
      speedC += time * pullC;
    }
    out[i] = a + b + c;
  }
}

__global__ void mixBits(unsigned *out, int rounds, int n) {
  if (int i = threadNumber(); i < n) {
    unsigned a = i * i, b = ~a, c = a >> 3, d = a ^ 0x5bd1e995;
    for (int round = 0; round < rounds; ++round) {
      a += b;
      c += d;
      b = (b << 7 | b >> 25) ^ c;
      d = (d << 11 | d >> 21) ^ a;
    }
    out[i] = a ^ b ^ c ^ d;
  }
}

__global__ void squareModulo(const int *moduli, unsigned *out, int rounds, int n) {
  if (int i = threadNumber(); i < n) {
    unsigned value = 3;
    for (int round = 0; round < rounds; ++round)
      value = (value * value + 1) % (moduli[i] + round + 2);
    out[i] = value;
  }
}

template <class T> __global__ void takeRoots(const T *in, T *out, int steps, int n) {
  if (int i = threadNumber(); i < n) {
    T sum = 0, x = in[i];
    for (int step = 1; step <= steps; ++step)
      sum += sqrt(x + step) / (x + 2 * step);
    out[i] = sum;
  }
}

template <class T> __global__ void addWaves(const T *in, T *out, int waves, int n) {
  if (int i = threadNumber(); i < n) {
    T sum = 0, x = in[i];
    for (int wave = 1; wave <= waves; ++wave)
      sum += sin(wave * x) * exp(-x * wave / 8);
    out[i] = sum;
  }
}

template <class T> __global__ void toneMap(const T *in, T *out, T gamma, int n) {
  if (int i = threadNumber(); i < n)
    out[i] = pow(tanh(in[i]), gamma);
}

__global__ void toPolar(const float *x, const float *y, float *decibels, float *angle, int n) {
  if (int i = threadNumber(); i < n) {
    decibels[i] = 10 * log10f(x[i] * x[i] + y[i] * y[i]);
    angle[i] = atan2f(y[i], x[i]);
  }
}

__global__ void attract(const float *x, const float *y, float *potential, int sources, int n) {
  if (int i = threadNumber(); i < n) {
    float sum = 0;
    for (int j = 0; j < sources; ++j) {
      float dx = x[j] - x[i], dy = y[j] - y[i];
      sum += rsqrtf(dx * dx + dy * dy + 0.01f);
    }
    potential[i] = sum;
  }
}

/// Each thread looks at those before it, so the work is a triangle.
__global__ void countSmallerBefore(const float *in, int *counts, int n) {
  if (int i = threadNumber(); i < n) {
    int count = 0;
    for (int j = 0; j < i; ++j)
      count += in[j] < in[i];
    counts[i] = count;
  }
}

__global__ void chooseFormula(const float *in, float *out, int rounds, int n) {
  if (int i = threadNumber(); i < n) {
    float x = in[i];
    for (int round = 0; round < rounds; ++round) {
      if (x < 0.3f)
        x = cosf(4 * x);
      else if (x < 0.7f)
        x = sqrtf(x - 0.3f);
      else
        x = 3 * (1 - x) + 0.01f;
    }
    out[i] = x;
  }
}

__global__ void findCommonDivisor(const int *in, int *out, int n) {
  if (int i = threadNumber(); i < n) {
    unsigned a = in[i], b = i + 1000;
    while (b != 0) {
      unsigned rest = a % b;
      a = b;
      b = rest;
    }
    out[i] = a;
  }
}

__global__ void followHailstones(const int *in, int *steps, int mostSteps, int n) {
  if (int i = threadNumber(); i < n) {
    int step = 0;
    for (unsigned value = in[i] + 1; value != 1 && step < mostSteps; ++step)
      value = value % 2 ? 3 * value + 1 : value / 2;
    steps[i] = step;
  }
}

__global__ void tallyDigits(const int *in, int *mostCommon, int digits, int n) {
  if (int i = threadNumber(); i < n) {
    int tally[16] = {}, most = 0;
    unsigned value = in[i];
    for (int digit = 0; digit < digits; ++digit) {
      value = value * 69069 + 1;
      most = max(most, ++tally[value >> 28]);
    }
    mostCommon[i] = most;
  }
}
