// The pure parts of spreading a launch over GPUs and ranks.
#include "runtime/cluster/Allotments.h"
#include "runtime/cluster/Archive.h"
#include "runtime/cluster/Zones.h"
#include "runtime/spread/Shares.h"

#include <gmock/gmock.h>

#include <random>

namespace memcuda {
namespace {

using spread::divide;
using spread::Taker;
using testing::DoubleNear;
using testing::ElementsAre;

auto about(double value) { return DoubleNear(value, 0.01); }

TEST(Shares, UnlikeDevicesFinishTogether) {
  spread::Division division = divide(std::vector<Taker>{{1}, {2}, {2}});
  EXPECT_THAT(division.shares, ElementsAre(about(0.5), about(0.25), about(0.25)));
  EXPECT_THAT(division.seconds, about(0.5));
}

TEST(Shares, RanksShareTheLinkOutOfRank0) {
  std::vector<Taker> takers(9, {.seconds = 1, .networkSeconds = 1});
  takers.front() = {1};
  spread::Division division = divide(takers);
  EXPECT_THAT(division.shares.front(), about(0.5));
  EXPECT_THAT(division.seconds, about(0.5));
}

TEST(Shares, ADeviceThatCostsMoreThanItSavesGetsNothingUnlessForced) {
  std::vector<Taker> takers = {{1e-3}, {.seconds = 1e-3, .overhead = 1e-3}};
  EXPECT_THAT(divide(takers).shares, ElementsAre(1, 0));
  takers.back().isForced = true;
  EXPECT_THAT(divide(takers).shares, ElementsAre(about(0.5), about(0.5)));
}

TEST(Shares, BoxesCoverTheGridAndNoShareIsStarved) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    std::vector<double> shares(1 + random() % 6);
    double sum = 0;
    for (double &share : shares)
      sum += share = &share == shares.data() || random() % 4 > 0 ? 1.0 / (1 << random() % 12) : 0;
    for (double &share : shares)
      share /= sum;
    Dim3 grid = {3, 1 + static_cast<uint32_t>(random() % 20), 2};
    auto wanting = std::ssize(shares) - std::ranges::count(shares, 0.0);
    std::vector<BlockBox> boxes = spread::cutGrid(grid, 1, shares);
    uint32_t reached = 0;
    for (size_t index = 0; index < shares.size(); ++index) {
      ASSERT_EQ(boxes[index].origin, (Dim3{0, reached, 0}));
      reached += boxes[index].extent[1];
      if (shares[index] == 0 || grid[1] >= wanting)
        ASSERT_EQ(boxes[index].count() > 0, shares[index] > 0);
    }
    ASSERT_EQ(reached, grid[1]);
  }
}

TEST(Allotments, RanksOnOneHostDivideWhatTheyBothSee) {
  std::vector<cluster::Hello> ranks = {{"a", {0, 1, 2, 3}, ""},
                                       {"a", {0, 1, 2, 3}, ""},
                                       {"a", {4, 5, 6}, "7"},
                                       {"b", {0, 1, 2, 3}, ""}};
  std::vector<std::array<unsigned, 4>> found;
  for (auto [onHost, cores, turn, sharers] : cluster::allot(ranks))
    found.push_back({onHost, cores, turn, sharers});
  using Row = std::array<unsigned, 4>;
  EXPECT_THAT(found,
              ElementsAre(Row{3, 2, 0, 2}, Row{3, 2, 1, 2}, Row{3, 3, 0, 1}, Row{1, 4, 0, 1}));
}

TEST(Zones, ArraysKeepTheirDistancesAndAlignments) {
  constexpr Address heap = 0x5555'0000'1230, stack = 0x7fff'0000'0040;
  cluster::Zones zones;
  for (Address first : {heap, heap + (Address{8} << 30), stack})
    ASSERT_TRUE(zones.admit({first, first + 100}));
  ASSERT_EQ(zones.all.size(), 2);
  EXPECT_FALSE(zones.admit({zones.all.front().end - 50, zones.all.front().end + 50}));

  cluster::ZoneMemory memory;
  for (ByteRange zone : zones.all)
    memory.add(zone);
  ByteRange here = memory.back({heap, heap + 100});
  EXPECT_EQ((here.begin - heap) % (1 << 20), 0);
  *bytesAt(here.begin) = std::byte{7};
  EXPECT_EQ(*bytesAt(memory.back({heap - 5000000, heap + 1}).end - 1), std::byte{7});
  EXPECT_FALSE(memory.distanceAt(0x1000));
  memory.freeAll();
  EXPECT_EQ(*bytesAt(memory.back({heap, heap + 1}).begin), std::byte{0});
}

TEST(Archive, AMessageArrivesAsItWasSent) {
  cluster::Run run = {.number = 9,
                      .site = {"a b\n.cu", 3, 4, "k", true},
                      .part = BlockBox{{1, 2, 3}, {4, 5, 6}},
                      .variables = {{1, {}}, {2, {std::byte{0}, std::byte{255}}}}};
  cluster::Message message;
  cluster::decode(cluster::encode(cluster::Message(run)), message);
  auto &got = std::get<cluster::Run>(message);
  EXPECT_EQ(got.number, 9);
  EXPECT_EQ(got.site.fields(), run.site.fields());
  EXPECT_EQ(got.part, run.part);
  EXPECT_FALSE(got.assignment);
  ASSERT_EQ(got.variables.size(), 2);
  EXPECT_EQ(got.variables[1].fields(), run.variables[1].fields());
}

} // namespace
} // namespace memcuda
