#include "runtime/trace/Advice.h"
#include "runtime/trace/Timeline.h"

#include <gtest/gtest.h>

namespace memcuda::trace {
namespace {

constexpr int64_t microsecond = 1000;

TEST(Timeline, ATransferThatWaitedForTheEngineIsShortened) {
  Timeline timeline;
  Lane engine = {0, 0, Lane::Kind::Upload};
  for (Period period : {Period{10, 90}, {0, 50}, {95, 99}})
    timeline.add({engine, period});
  timeline.add({{0, 0, Lane::Kind::Download}, {20, 30}});
  std::vector<int64_t> times;
  for (const Timeline::Entry &entry : timeline.arranged())
    times.insert(times.end(), {entry.period.begin, entry.period.end});
  EXPECT_EQ(times, (std::vector<int64_t>{0, 50, 50, 90, 95, 99, 20, 30}));
}

TEST(Timeline, KeepsItsFirstSpansAndKnowsThatItWasCut) {
  Timeline timeline(2);
  timeline.add({.period = {0, 1}});
  timeline.add({.period = {2, 3}});
  EXPECT_FALSE(timeline.isFull());
  timeline.add({.period = {4, 5}});
  EXPECT_TRUE(timeline.isFull());
  EXPECT_EQ(timeline.arranged().back().period.end, 3);
}

/// Launches on a pretended clock.
struct Loop {
  void launch(Activity activity, uint64_t amount, int64_t onGpu) {
    Measures::Turn turn = measures.beginStatement();
    if (measures.addGpuStep(turn, activity, amount)) {
      ++timed;
      measures.addGpuTime(activity, amount, {now, now + onGpu});
    }
    now += onGpu;
    measures.endStatement(turn, 5 * microsecond, 0);
  }

  Measures measures;
  int64_t now = 0;
  int timed = 0;
};

TEST(Measures, ShortKernelsAreSeldomTimedAndLongOnesAlways) {
  Loop brief;
  Loop lengthy;
  for (int step = 0; step < 10000; ++step) {
    brief.launch(Activity::Kernel, 100, 5 * microsecond);
    lengthy.launch(Activity::Kernel, 100, 4000 * microsecond);
  }
  EXPECT_GT(brief.timed, 10);
  EXPECT_LE(brief.timed * Measures::timingCost, brief.now / 50);
  EXPECT_NEAR(brief.measures.summary().times.kernels, 0.05, 1e-9);
  EXPECT_GE(lengthy.timed, 9999);
}

TEST(Measures, ALargeTransferIsNotEstimatedFromSmallOnes) {
  Loop loop;
  for (int step = 0; step < 10; ++step)
    loop.launch(Activity::Download, 4, 2 * microsecond);
  loop.launch(Activity::Download, GiB, 20000 * microsecond);
  EXPECT_NEAR(loop.measures.summary().times.fromGpu, 0.02002, 1e-9);
}

TEST(Measures, TransfersThatOverlapCountOnce) {
  Measures measures;
  Measures::Turn turn = measures.beginStatement();
  for (Period period : {Period{40, 50}, {0, 100}, {90, 120}, {200, 210}}) {
    measures.addGpuStep(turn, Activity::Upload, MiB);
    measures.addGpuTime(Activity::Upload, MiB, period);
  }
  EXPECT_NEAR(measures.summary().times.toGpu, 130e-9, 1e-12);
}

/// What is found after 40 launches that read an array, and write it too if `isWritten`.
std::vector<Repeat> repeatsWith(bool isWritten, void (*onHost)(int step, std::vector<int> &)) {
  static const SiteRecord site({"a.cu", 1, 1, "kernel"}, true);
  std::vector<int> values(1 << 15);
  ByteSet bytes = ByteRange{addressOf(values.data()), addressOf(values.data() + values.size())};
  Repeats repeats(forEachInTurn);
  for (int step = 0; step < 40; ++step) {
    repeats.mayGoUp(bytes);
    repeats.wentUp(bytes, site, "a", false);
    if (isWritten) {
      std::ranges::fill(values, step + 1);
      repeats.writtenOnGpu(bytes);
      repeats.cameBack(bytes);
    }
    onHost(step, values);
  }
  return repeats.found();
}

TEST(Repeats, CountsWhatTheHostLeftAlone) {
  std::vector<Repeat> found = repeatsWith(false, [](int, std::vector<int> &) {});
  ASSERT_EQ(found.size(), 1U);
  EXPECT_TRUE(found[0].uploads == 40 && !found[0].isRoundTrip());
  found = repeatsWith(true, [](int, std::vector<int> &) {});
  ASSERT_EQ(found.size(), 1U);
  EXPECT_TRUE(found[0].returns == 39 && found[0].isRoundTrip());
}

TEST(Repeats, OneChangedBitIsAChange) {
  for (bool isWritten : {false, true})
    EXPECT_TRUE(repeatsWith(isWritten, [](int, std::vector<int> &a) { a[777] ^= 1; }).empty());
  EXPECT_TRUE(
      repeatsWith(false, [](int step, std::vector<int> &a) { a[777] = step / 12; }).empty());
}

std::string kindsFor(const Evidence &evidence) {
  std::string kinds;
  for (const Advice &advice : adviceFor(evidence))
    kinds += advice.kind;
  return kinds;
}

TEST(Advice, PinningIsForStagingThatDominatesOnARealGpu) {
  Evidence site = {.counters = {.launches = 10, .blocksOnGpu = 1000},
                   .measured = {.times = {.total = 1, .staging = 6}, .stagedBytes = 10 * GiB},
                   .isOnRealGpu = true,
                   .threads = 8};
  EXPECT_EQ(kindsFor(site), "pageable");
  site.isOnRealGpu = false;
  EXPECT_EQ(kindsFor(site), "");
  site.isOnRealGpu = true;
  site.measured.times.total = 5;
  EXPECT_EQ(kindsFor(site), "");
}

TEST(Advice, ALaunchIsTooSmallIfItsKernelIsLostInTheTrip) {
  Evidence site = {.counters = {.launches = 1000, .bytesToGpu = 4 * MiB, .blocksOnGpu = 1000},
                   .measured = {.times = {.total = 0.04, .kernels = 0.003}},
                   .isOnRealGpu = true};
  EXPECT_EQ(kindsFor(site), "");
  site.measured.routes[static_cast<size_t>(Route::Short)] = 1000;
  EXPECT_EQ(kindsFor(site), "small");
  site.measured.times.kernels = 0.03;
  EXPECT_EQ(kindsFor(site), "");
}

TEST(Advice, KeepingIsNotOfferedWhereTheGpuIsFull) {
  Evidence site = {.repeats = {{.name = "a", .bytes = GiB, .uploads = 100}}};
  EXPECT_EQ(kindsFor(site), "unchanged");
  site.ranOutOfGpuMemory = true;
  site.measured.evictedBytes = GiB;
  EXPECT_EQ(kindsFor(site), "evicted");
}

TEST(Advice, AWholeGridMattersOnlyIfMostLaunchesMoveMuch) {
  Evidence site = {.counters = {.launches = 100}, .measured = {.wholeLaunches = 1}};
  EXPECT_EQ(kindsFor(site), "");
  site.measured.wholeLaunches = 100;
  EXPECT_EQ(kindsFor(site), "whole");
}

TEST(Advice, ACheapFilterMayRejectLittle) {
  Evidence site = {.counters = {.blocksOnGpu = 980, .blocksFiltered = 20},
                   .measured = {.times = {.total = 1, .filter = 0.001}}};
  EXPECT_EQ(kindsFor(site), "");
  site.measured.times.filter = 0.1;
  EXPECT_EQ(kindsFor(site), "filter");
}

} // namespace
} // namespace memcuda::trace
