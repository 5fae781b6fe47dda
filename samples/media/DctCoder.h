// Block DCT image coding, as in JPEG: 8 by 8 cosine transforms, quantised and in zigzag order.
#pragma once

#include "Signals.h"

#include <cstdint>

namespace media {

static __global__ void transformRows(const uint8_t *picture, const float *basis, float *rows,
                                     int width, int height) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height)
    return;
  const uint8_t *row = &picture[y * width + x / 8 * 8];
  float sum = 0;
  for (int k = 0; k < 8; ++k)
    sum += basis[x % 8 * 8 + k] * static_cast<float>(row[k] - 128);
  rows[y * width + x] = sum;
}

static __global__ void transformColumns(const float *rows, const float *basis, float *coefficients,
                                        int width, int height) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height)
    return;
  float sum = 0;
  for (int k = 0; k < 8; ++k)
    sum += basis[y % 8 * 8 + k] * rows[(y / 8 * 8 + k) * width + x];
  coefficients[y * width + x] = sum;
}

/// Finer detail gets coarser steps. The least keeps every level within a byte.
inline __host__ __device__ float stepAt(int row, int column) {
  return static_cast<float>(12 + 4 * (row + column));
}

/// Each block's 64 levels lie together.
static __global__ void quantise(const float *coefficients, const uint8_t *zigzag, int8_t *levels,
                                int width, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count)
    return;
  int block = i / 64, row = zigzag[i % 64] / 8, column = zigzag[i % 64] % 8;
  int x = block % (width / 8) * 8 + column, y = block / (width / 8) * 8 + row;
  levels[i] = static_cast<int8_t>(rintf(coefficients[y * width + x] / stepAt(row, column)));
}

/// Both sizes are multiples of 8.
struct DctCoder {
  using In = uint8_t;
  using Out = int8_t;

  static std::vector<float> makeBasis() {
    std::vector<float> basis(64);
    for (int frequency = 0; frequency < 8; ++frequency)
      for (int k = 0; k < 8; ++k)
        basis[frequency * 8 + k] = static_cast<float>(std::sqrt(frequency == 0 ? 0.125 : 0.25) *
                                                      std::cos((2 * k + 1) * frequency * pi / 16));
    return basis;
  }

  static std::vector<uint8_t> makeZigzag() {
    std::vector<uint8_t> order;
    for (int diagonal = 0; diagonal < 15; ++diagonal)
      for (int step = 0; step <= diagonal; ++step)
        if (int row = diagonal % 2 == 1 ? step : diagonal - step; row < 8 && diagonal - row < 8)
          order.push_back(row * 8 + diagonal - row);
    return order;
  }

  size_t inputs() const { return size_t{1} * width * height; }
  size_t outputs() const { return inputs(); }
  dim3 grid() const { return {blocksFor(width, 8), blocksFor(height, 8)}; }

  template <class Read, class Write> void run(Read &read, Write &write) const {
    const std::vector<float> basis = makeBasis();
    const std::vector<uint8_t> zigzag = makeZigzag();
    std::vector<uint8_t> picture(inputs());
    std::vector<float> rows(inputs()), coefficients(inputs());
    std::vector<int8_t> levels(inputs());
    const dim3 tiles = grid(), tile(8, 8);
    const int count = width * height;
#pragma memcuda pipeline buffer(picture, rows, coefficients, levels)
    for (;;) {
      size_t got = 0;
#pragma memcuda stage out(picture)
      {
        got = read(picture.data());
        if (got == 0)
          break;
      }
#pragma memcuda launch tune
      transformRows<<<tiles, tile>>>(picture.data(), basis.data(), rows.data(), width, height);
#pragma memcuda launch tune
      transformColumns<<<tiles, tile>>>(rows.data(), basis.data(), coefficients.data(), width,
                                        height);
#pragma memcuda launch tune
      quantise<<<blocksFor(count), 256>>>(coefficients.data(), zigzag.data(), levels.data(), width,
                                          count);
#pragma memcuda stage in(levels)
      write(levels.data(), got);
    }
  }

  int width;
  int height;
};

} // namespace media
