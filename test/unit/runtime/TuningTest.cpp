#include "runtime/tuning/Shapes.h"
#include "runtime/tuning/Tournament.h"

#include <gmock/gmock.h>

#include <set>

namespace memcuda::tuning {
namespace {

using testing::Contains;
using testing::IsEmpty;

int holding2048(uint32_t threads) { return static_cast<int>(std::min(2048 / threads, 32U)); }

TEST(Shapes, EachHasTheSameThreadsAndIsLegal) {
  for (const Shape &shape :
       {Shape{{120, 68, 1}, {16, 16, 1}}, Shape{{7, 5, 3}, {32, 2, 4}},
        Shape{{1, 65535, 1}, {32, 8, 1}}, Shape{{1 << 20, 1, 1}, {96, 1, 1}}}) {
    const std::vector<Dim3> blocks = allBlocksFor(shape);
    EXPECT_THAT(blocks, Contains(shape.block));
    for (const Dim3 &block : blocks) {
      const Shape other = reshaped(shape, block);
      for (size_t axis = 0; axis < block.size(); ++axis)
        EXPECT_EQ(other.grid[axis] * block[axis], shape.grid[axis] * shape.block[axis]);
      EXPECT_LE(volume(block), 1024U);
      EXPECT_LE(other.grid[1], 65535U);
    }
  }
}

TEST(Shapes, PositionsThatWrapAreLeftAlone) {
  EXPECT_THAT(allBlocksFor({{1 << 24, 1, 1}, {256, 1, 1}}), IsEmpty());
}

TEST(Shapes, CandidatesAreFewAndStartWithTheWrittenOne) {
  const Shape shape = {{240, 136, 1}, {8, 8, 1}};
  const std::vector<Dim3> candidates = candidatesFor(shape, holding2048);
  EXPECT_EQ(candidates.front(), shape.block);
  EXPECT_THAT(candidates, Contains(Dim3{32, 8, 1}));
  EXPECT_LE(candidates.size(), allBlocksFor(shape).size() / 4);
  EXPECT_EQ(std::set(candidates.begin(), candidates.end()).size(), candidates.size());
}

TEST(Shapes, NoCandidateExceedsWhatTheKernelAllows) {
  auto bounded = [](uint32_t threads) { return threads > 128 ? 0 : holding2048(threads); };
  for (const Dim3 &block : candidatesFor({{4096, 1, 1}, {128, 1, 1}}, bounded))
    EXPECT_LE(volume(block), 128U);
}

/// Gives the winner. `seconds` takes a candidate and how often it has run before.
template <class Timer> size_t play(size_t candidates, Timer seconds) {
  Tournament tournament(candidates);
  std::vector<int> runs(candidates);
  while (const std::optional<size_t> candidate = tournament.next())
    tournament.record(*candidate, seconds(*candidate, runs[*candidate]++));
  EXPECT_TRUE(tournament.isOver());
  EXPECT_LE(std::ranges::max(runs), 5);
  return tournament.best();
}

TEST(Tournament, OneDisturbedTimeDoesNotHideTheFastest) {
  auto seconds = [](size_t each, int run) { return each != 7 ? 1.1 : (run == 0 ? 1.2 : 1.0); };
  EXPECT_EQ(play(8, seconds), 7U);
}

TEST(Tournament, TheWrittenShapeWinsATie) {
  EXPECT_EQ(play(5, [](size_t each, int) { return each == 0 ? 1.005 : 1.0; }), 0U);
}

TEST(Tournament, AShapeThatCannotRunNeverWins) {
  EXPECT_EQ(play(3, [](size_t, int) { return std::optional<double>(); }), 0U);
  EXPECT_EQ(play(3, [](size_t each,
                       int) { return each == 1 ? std::nullopt : std::optional(3.0 - each); }),
            2U);
}

} // namespace
} // namespace memcuda::tuning
