#pragma once

#include <algorithm>

constexpr int radius = 2;

struct Filter {
  float weights[2 * radius + 1][2 * radius + 1];
};

/// Pixels beyond the border repeat the nearest one.
__device__ inline float filterPixel(const float *in, int width, int height, const Filter &filter,
                                    int x, int y) {
  float sum = 0;
  for (int dy = -radius; dy <= radius; ++dy) {
    int row = min(max(y + dy, 0), height - 1);
    for (int dx = -radius; dx <= radius; ++dx) {
      int column = min(max(x + dx, 0), width - 1);
      sum += filter.weights[dy + radius][dx + radius] * in[row * width + column];
    }
  }
  return sum;
}

__global__ void convolve(const float *in, float *out, int width, int height, Filter filter) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < width && y < height)
    out[y * width + x] = filterPixel(in, width, height, filter, x, y);
}

/// The grid that covers an image with blocks of 32 by 8 threads.
inline dim3 tiles(int width, int height) { return dim3((width + 31) / 32, (height + 7) / 8); }

/// A blur that trails to the lower right. No two weights are equal, so no mix-up goes unseen.
inline Filter motionBlur() {
  Filter filter;
  float weight = 0;
  for (auto &row : filter.weights)
    for (float &entry : row)
      entry = ++weight / 325;
  return filter;
}

inline float expectedPixel(const float *in, int width, int height, const Filter &filter, int x,
                           int y) {
  float sum = 0;
  for (int dy = -radius; dy <= radius; ++dy) {
    const float *row = in + std::clamp(y + dy, 0, height - 1) * width;
    for (int dx = -radius; dx <= radius; ++dx)
      sum += filter.weights[dy + radius][dx + radius] * row[std::clamp(x + dx, 0, width - 1)];
  }
  return sum;
}
