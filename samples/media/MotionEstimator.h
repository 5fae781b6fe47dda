// Motion estimation: for each block of a picture, the nearby block of the last one that is most
// alike.
#pragma once

#include "EdgeDetector.h"

namespace media {

constexpr int macroblock = 16;
constexpr int reach = 4;
constexpr int searchWidth = 2 * reach + 1;
constexpr int candidates = searchWidth * searchWidth;

/// A block of threads takes one macroblock, and each thread one candidate.
static __global__ void compareBlocks(const uint8_t *picture, const uint8_t *previous,
                                     uint16_t *differences, int width, int height) {
  constexpr int areaWidth = macroblock + 2 * reach;
  __shared__ uint8_t block[macroblock * macroblock];
  __shared__ uint8_t area[areaWidth * areaWidth];
  int left = blockIdx.x * macroblock, top = blockIdx.y * macroblock, candidate = threadIdx.x;
  for (int i = candidate; i < macroblock * macroblock; i += blockDim.x)
    block[i] = picture[(top + i / macroblock) * width + left + i % macroblock];
  for (int i = candidate; i < areaWidth * areaWidth; i += blockDim.x)
    area[i] = previous[clampedIndex(left - reach + i % areaWidth, top - reach + i / areaWidth,
                                    width, height)];
  __syncthreads();
  if (candidate >= candidates)
    return;
  const uint8_t *shifted = area + candidate / searchWidth * areaWidth + candidate % searchWidth;
  int sum = 0;
  for (int y = 0; y < macroblock; ++y)
    for (int x = 0; x < macroblock; ++x)
      sum += abs(block[y * macroblock + x] - shifted[y * areaWidth + x]);
  differences[(blockIdx.y * gridDim.x + blockIdx.x) * candidates + candidate] = sum;
}

/// A vector is an x and a y.
static __global__ void pickBest(const uint16_t *differences, int8_t *vectors, int blocks) {
  int block = blockIdx.x * blockDim.x + threadIdx.x;
  if (block >= blocks)
    return;
  int best = 0, least = INT32_MAX;
  for (int candidate = 0; candidate < candidates; ++candidate) {
    int difference = differences[block * candidates + candidate];
    best = difference < least ? candidate : best;
    least = min(least, difference);
  }
  vectors[2 * block] = static_cast<int8_t>(best % searchWidth - reach);
  vectors[2 * block + 1] = static_cast<int8_t>(best / searchWidth - reach);
}

static __global__ void keepPicture(const uint8_t *picture, uint8_t *previous, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count)
    previous[i] = picture[i];
}

/// Both sizes are multiples of a macroblock.
struct MotionEstimator {
  using In = uint8_t;
  using Out = int8_t;

  size_t inputs() const { return size_t{1} * width * height; }
  size_t outputs() const { return size_t{2} * blocks(); }
  int blocks() const { return width / macroblock * (height / macroblock); }
  dim3 grid() const { return {blocksFor(width, macroblock), blocksFor(height, macroblock)}; }

  template <class Read, class Write> void run(Read &read, Write &write) const {
    std::vector<uint8_t> picture(inputs()), previous(inputs());
    std::vector<uint16_t> differences(size_t{candidates} * blocks());
    std::vector<int8_t> vectors(outputs());
    const dim3 tiles = grid();
    const int count = width * height;
#pragma memcuda pipeline buffer(picture, differences, vectors)
    for (;;) {
      size_t got = 0;
#pragma memcuda stage out(picture)
      {
        got = read(picture.data());
        if (got == 0)
          break;
      }
#pragma memcuda launch
      compareBlocks<<<tiles, 96>>>(picture.data(), previous.data(), differences.data(), width,
                                   height);
#pragma memcuda launch tune
      pickBest<<<blocksFor(blocks()), 256>>>(differences.data(), vectors.data(), blocks());
#pragma memcuda launch tune
      keepPicture<<<blocksFor(count), 256>>>(picture.data(), previous.data(), count);
#pragma memcuda stage in(vectors)
      write(vectors.data(), got);
    }
  }

  int width;
  int height;
};

} // namespace media
