#include "runtime/tasks/Dependencies.h"

#include <gmock/gmock.h>

#include <bitset>
#include <random>

namespace memcuda::tasks {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(Dependencies, PartlyOverlappingRangesOrderTasks) {
  Dependencies graph;
  EXPECT_THAT(graph.add(1, {}, ByteRange{0, 100}, 1), IsEmpty());
  EXPECT_THAT(graph.add(2, ByteRange{99, 200}, {}, 1), ElementsAre(1));
  EXPECT_THAT(graph.add(3, ByteRange{100, 200}, {}, 1), IsEmpty());
  EXPECT_THAT(graph.add(4, {}, ByteRange{199, 300}, 1), ElementsAre(2, 3));
  EXPECT_THAT(graph.add(5, {}, ByteRange{299, 400}, 1), ElementsAre(4));
  EXPECT_THAT(graph.add(6, {}, ByteRange{400, 500}, 1), IsEmpty());
}

TEST(Dependencies, InputsAreGroupedByTheirWriters) {
  Dependencies graph;
  graph.add(1, {}, ByteRange{0, 100}, 1);
  graph.add(2, {}, ByteRange{10, 30}, 1);
  std::vector<Dependencies::Version> versions = graph.versionsOf(ByteRange{0, 150});
  ASSERT_EQ(versions.size(), 3U);
  EXPECT_EQ(versions[0].writer, noTask);
  EXPECT_EQ(versions[1].bytes, 80);
  EXPECT_EQ(versions[1].longest, (ByteRange{30, 100}));
  EXPECT_EQ(graph.lastWrittenBy(1, ByteRange{0, 100}).bytes(), 80);
}

/// Those that conflict are ordered, directly or not, and no edge joins two that do not.
TEST(Dependencies, RandomGraphsOrderExactlyWhatConflicts) {
  constexpr TaskId count = 120;
  std::mt19937 random(1);
  auto someBytes = [&] {
    std::vector<ByteRange> ranges(random() % 3);
    for (ByteRange &range : ranges) {
      range.begin = static_cast<Address>(random() % 1000);
      range.end = range.begin + static_cast<Address>(random() % 60);
    }
    return ByteSet(std::move(ranges));
  };
  for (int round = 0; round < 50; ++round) {
    Dependencies graph;
    std::vector<ByteSet> reads(count), writes(count);
    std::vector<std::bitset<count>> ancestors(count);
    TaskId oldest = 1;
    for (TaskId task = 1; task < count; ++task) {
      reads[task] = someBytes();
      writes[task] = someBytes();
      auto conflicts = [&](TaskId earlier) {
        return writes[task].intersects(reads[earlier] | writes[earlier]) ||
               reads[task].intersects(writes[earlier]);
      };
      if (random() % 30 == 0)
        graph.forgetBefore(oldest = (oldest + task) / 2);
      for (TaskId earlier : graph.add(task, reads[task], writes[task], oldest)) {
        ASSERT_TRUE(earlier >= oldest && conflicts(earlier));
        (ancestors[task] |= ancestors[earlier]).set(earlier);
      }
      for (TaskId earlier = oldest; earlier < task; ++earlier)
        ASSERT_TRUE(!conflicts(earlier) || ancestors[task][earlier]);
    }
  }
}

} // namespace
} // namespace memcuda::tasks
