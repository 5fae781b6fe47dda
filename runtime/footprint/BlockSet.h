// Sets of a launch's blocks.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace memcuda {

using Dim3 = std::array<uint32_t, 3>;

inline uint64_t volume(Dim3 size) { return uint64_t{size[0]} * size[1] * size[2]; }

struct Shape {
  Dim3 grid = {1, 1, 1};
  Dim3 block = {1, 1, 1};
  size_t sharedBytes = 0;

  bool operator==(const Shape &) const = default;
};

struct BlockBox {
  Dim3 origin = {0, 0, 0};
  Dim3 extent = {1, 1, 1};

  uint64_t count() const { return volume(extent); }
  bool operator==(const BlockBox &) const = default;

  template <class Visit> void forEachBlock(Visit visit) const {
    for (uint32_t z = 0; z < extent[2]; ++z)
      for (uint32_t y = 0; y < extent[1]; ++y)
        for (uint32_t x = 0; x < extent[0]; ++x)
          visit(Dim3{origin[0] + x, origin[1] + y, origin[2] + z});
  }
};

/// Disjoint boxes.
using BlockSet = std::vector<BlockBox>;

uint64_t blockCount(const BlockSet &blocks);

/// Those of `blocks` that lie in `limit`, in their order.
BlockSet blocksWithin(const BlockSet &blocks, const BlockBox &limit);

/// The axes of a grid, from the one that is cut first to the one that is cut last.
using AxisOrder = std::array<int, 3>;
inline constexpr AxisOrder rowMajor = {2, 1, 0};

/// Cuts `box` into boxes of similar size, in order, none with more than `limit` blocks.
std::vector<BlockBox> slice(const BlockBox &box, uint64_t limit, AxisOrder order);

/// The box that `slice` would put in the middle, give or take its position.
BlockBox middleSlice(const BlockBox &box, uint64_t limit, AxisOrder order);

/// The blocks of `box` numbered from `first` up to `last`, counting in the given order.
BlockSet blocksBetween(const BlockBox &box, uint64_t first, uint64_t last, AxisOrder order);

/// The same for several boxes, which are numbered one after another.
BlockSet blocksBetween(const BlockSet &boxes, uint64_t first, uint64_t last, AxisOrder order);

} // namespace memcuda
