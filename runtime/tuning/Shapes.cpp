#include "runtime/tuning/Shapes.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace memcuda::tuning {
namespace {

constexpr uint32_t warp = 32;
constexpr uint32_t mostThreads = 1024;
constexpr Dim3 largestBlock = {1024, 1024, 64};
constexpr Dim3 largestGrid = {INT32_MAX, 65535, 65535};

uint64_t threadsAlong(const Shape &shape, size_t axis) {
  return uint64_t{shape.grid[axis]} * shape.block[axis];
}

std::vector<uint32_t> sizesAlong(const Shape &shape, size_t axis) {
  uint64_t threads = threadsAlong(shape, axis);
  std::vector<uint32_t> sizes;
  for (uint32_t size = 1; size <= largestBlock[axis] && threads <= INT32_MAX; ++size)
    if (threads % size == 0 && threads / size <= largestGrid[axis])
      sizes.push_back(size);
  return sizes;
}

double distance(double one, double other) { return std::abs(std::log2(one / other)); }

} // namespace

Shape reshaped(const Shape &shape, Dim3 block) {
  Shape result = {{}, block, shape.sharedBytes};
  for (size_t axis = 0; axis < block.size(); ++axis)
    result.grid[axis] = threadsAlong(shape, axis) / block[axis];
  return result;
}

std::vector<Dim3> allBlocksFor(const Shape &shape) {
  const std::array sizes = {sizesAlong(shape, 0), sizesAlong(shape, 1), sizesAlong(shape, 2)};
  std::vector<Dim3> blocks;
  for (uint32_t z : sizes[2])
    for (uint32_t y : sizes[1])
      for (uint32_t x : sizes[0])
        if (uint64_t threads = volume({x, y, z}); threads <= mostThreads && threads % warp == 0)
          blocks.push_back({x, y, z});
  return blocks;
}

std::vector<Dim3> candidatesFor(const Shape &shape,
                                const std::function<int(uint32_t threads)> &residentBlocks) {
  std::vector<Dim3> blocks = allBlocksFor(shape);
  std::map<uint64_t, uint64_t> residentThreads;
  uint64_t fullest = 1;
  for (Dim3 block : blocks) {
    auto [entry, isNew] = residentThreads.try_emplace(volume(block));
    if (isNew)
      entry->second = volume(block) * residentBlocks(volume(block));
    fullest = std::max(fullest, entry->second);
  }
  constexpr double leastOccupancy = 0.7;
  std::erase_if(blocks, [&](Dim3 block) {
    return static_cast<double>(residentThreads[volume(block)]) <
           leastOccupancy * static_cast<double>(fullest);
  });

  // Size sets how evenly the GPU fills, and width what a warp's accesses share.
  std::vector<Dim3> candidates = {shape.block};
  for (uint32_t threads : {256, 128, 512, 1024, 64}) {
    for (uint32_t width : {32, 128, 16, 8, 4}) {
      auto nearest = std::ranges::min_element(blocks, {}, [&](Dim3 block) {
        return 2 * distance(static_cast<double>(volume(block)), threads) +
               distance(block[0], std::min(width, threads)) +
               distance(block[2], shape.block[2]) / 2;
      });
      if (nearest != blocks.end() && std::ranges::count(candidates, *nearest) == 0)
        candidates.push_back(*nearest);
    }
  }
  return candidates;
}

} // namespace memcuda::tuning
