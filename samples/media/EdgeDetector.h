// Video edge detection: a blur, Sobel's gradient, and thinning to the gradient's ridges.
#pragma once

#include "Signals.h"

#include <cstdint>

namespace media {

inline __device__ int clampedIndex(int x, int y, int width, int height) {
  return min(max(y, 0), height - 1) * width + min(max(x, 0), width - 1);
}

static __global__ void blur(const uint8_t *picture, uint8_t *smooth, int width, int height) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height)
    return;
  int sum = 8;
  for (int dy = -1; dy <= 1; ++dy)
    for (int dx = -1; dx <= 1; ++dx)
      sum += picture[clampedIndex(x + dx, y + dy, width, height)] * (2 - dx * dx) * (2 - dy * dy);
  smooth[y * width + x] = sum / 16;
}

/// Twice the strength, plus 1 if the gradient is nearer to vertical than to horizontal.
static __global__ void findGradient(const uint8_t *smooth, uint16_t *gradient, int width,
                                    int height) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height)
    return;
  int across = 0, down = 0;
  for (int dy = -1; dy <= 1; ++dy) {
    for (int dx = -1; dx <= 1; ++dx) {
      int value = smooth[clampedIndex(x + dx, y + dy, width, height)];
      across += value * dx * (2 - dy * dy);
      down += value * dy * (2 - dx * dx);
    }
  }
  gradient[y * width + x] = 2 * (abs(across) + abs(down)) + (abs(down) > abs(across));
}

static __global__ void thin(const uint16_t *gradient, uint8_t *edges, int width, int height,
                            int threshold) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height)
    return;
  auto strengthAt = [&](int dx, int dy) {
    return gradient[clampedIndex(x + dx, y + dy, width, height)] / 2;
  };
  int beside = max(strengthAt(-1, 0), strengthAt(1, 0));
  int above = max(strengthAt(0, -1), strengthAt(0, 1));
  int neighbour = gradient[y * width + x] % 2 == 1 ? above : beside;
  edges[y * width + x] = strengthAt(0, 0) >= max(neighbour, threshold) ? 255 : 0;
}

struct EdgeDetector {
  using In = uint8_t;
  using Out = uint8_t;

  size_t inputs() const { return size_t{1} * width * height; }
  size_t outputs() const { return inputs(); }
  dim3 grid() const { return {blocksFor(width, 16), blocksFor(height, 16)}; }

  /// `read` fills a frame and returns how many elements it had, which `write` is told with the
  /// result. The other programs work in the same way.
  template <class Read, class Write> void run(Read &read, Write &write) const {
    std::vector<uint8_t> picture(inputs()), smooth(inputs()), edges(inputs());
    std::vector<uint16_t> gradient(inputs());
    const dim3 tiles = grid(), tile(16, 16);
#pragma memcuda pipeline buffer(picture, smooth, gradient, edges)
    for (;;) {
      size_t got = 0;
#pragma memcuda stage out(picture)
      {
        got = read(picture.data());
        if (got == 0)
          break;
      }
#pragma memcuda launch tune
      blur<<<tiles, tile>>>(picture.data(), smooth.data(), width, height);
#pragma memcuda launch tune
      findGradient<<<tiles, tile>>>(smooth.data(), gradient.data(), width, height);
#pragma memcuda launch tune
      thin<<<tiles, tile>>>(gradient.data(), edges.data(), width, height, threshold);
#pragma memcuda stage in(edges)
      write(edges.data(), got);
    }
  }

  int width;
  int height;
  int threshold = 60;
};

} // namespace media
