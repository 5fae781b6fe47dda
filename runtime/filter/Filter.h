// A launch's `filter` clause. Each device applies it to the blocks that it takes.
#pragma once

#include "runtime/footprint/BlockSet.h"
#include "runtime/support/ForEach.h"

#include <memcuda/launch.h>

#include <exception>
#include <optional>

namespace memcuda {

inline abi::Block blockOf(const Shape &shape, Dim3 index) {
  auto toIndex = [](Dim3 size) { return abi::Index3{size[0], size[1], size[2]}; };
  return {toIndex(index), toIndex(shape.block), toIndex(shape.grid)};
}

class Filter {
public:
  Filter(abi::Condition condition, const Shape &shape, unsigned threads, ForEach forEach)
      : condition(condition), shape(shape), threads(threads), forEach(std::move(forEach)) {}

  /// The survivors, as runs along x. Any thread may call it, but for each block only once.
  BlockSet sift(const BlockSet &blocks) const;
  /// The same on all threads.
  BlockSet siftInParallel(const BlockSet &blocks) const;
  /// Cuts one of that many boxes into tasks for the threads, in order.
  std::vector<BlockBox> piecesOf(const BlockBox &box, size_t boxes) const;

  /// Those of the whole grid, for a launch that must know them before it starts. From then on
  /// sifting only looks them up.
  const BlockSet &survivors();
  /// Likewise finds all the survivors first.
  bool rejects(Dim3 block);

private:
  void evaluate(const BlockBox &line, BlockSet &runs) const;
  void lookUp(const BlockBox &line, BlockSet &runs) const;

  abi::Condition condition;
  Shape shape;
  unsigned threads;
  ForEach forEach;
  /// In the order of their numbers.
  std::optional<BlockSet> known;
};

/// Appends `more`, and joins two runs where one continues the other.
void appendRuns(BlockSet &runs, const BlockSet &more);

} // namespace memcuda
