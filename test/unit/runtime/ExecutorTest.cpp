#include "runtime/devices/EmulatedGpu.h"
#include "runtime/devices/Injection.h"
#include "runtime/launch/Passes.h"
#include "test/unit/runtime/Stencil.h"

#include <gtest/gtest.h>

namespace memcuda {
namespace {

using injection::Operation;

/// An emulated GPU and an executor, and arrays with the result that they should get.
class Rig {
public:
  Rig(uint64_t seed, unsigned threads, int64_t memoryLimit = INT64_MAX)
      : station(std::make_unique<EmulatedGpu>(seed), threads, memoryLimit), executor(threads) {
    options.memoryLimit = memoryLimit;
  }

  EmulatedGpu &gpu() { return static_cast<EmulatedGpu &>(*station.gpu); }

  /// `arguments` need not have its pointers yet.
  void prepare(Stencil::Arguments arguments) {
    in.resize(arguments.n + arguments.halo);
    std::mt19937 random(arguments.n);
    std::ranges::generate(in, [&] { return static_cast<int>(random() % 100000); });
    out.assign(arguments.n + 1, 6);
    original = expected = out;
    arguments.in = in.data();
    arguments.out = expected.data();
    Stencil::runThreads(arguments, 0, arguments.n);
    arguments.out = out.data();
    stencil.emplace(arguments);
  }

  PassOutcome run(const BlockSet &blocks) {
    PassOutcome outcome = runPasses(executor, station, stencil->call, *stencil->footprints,
                                    stencil->traits, blocks, options, counters);
    if (options.stream)
      gpu().waitForStream(*options.stream);
    return outcome;
  }
  PassOutcome run() { return run(stencil->grid()); }

  Station station;
  Executor executor;
  PassOptions options;
  Counters counters;
  std::vector<int> in, out, original, expected;
  std::optional<Stencil> stencil;
};

TEST(Executor, RandomLaunchesEqualTheSequentialResult) {
  for (uint64_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    auto flip = [&] { return random() % 2 == 0; };
    int64_t limit = flip() ? 128 * KiB : INT64_MAX;
    Rig rig(seed, 1 + random() % 4, limit);
    auto n = static_cast<int64_t>(1 + random() % 200000);
    auto halo = static_cast<int64_t>(random() % 3000);
    bool accumulates = flip();
    rig.prepare({.n = n, .halo = halo, .accumulates = accumulates, .onlyOdd = flip()});
    if (flip())
      rig.options.chunkBytes = 1 + random() % (256 * KiB);
    if (flip())
      rig.options.stream = nullptr;
    if (flip())
      rig.stencil->traits[1].pinned = {addressOf(rig.out.data()), addressOf(&rig.out[n / 2])};
    rig.stencil->traits[0].doubtful = flip();

    EXPECT_TRUE(rig.run().left.empty());
    EXPECT_TRUE(rig.out == rig.expected);
    EXPECT_LE(rig.counters.peakGpuBytes, static_cast<uint64_t>(limit));
    EXPECT_EQ(rig.station.pool.bytesInUse(), 0);
  }
}

TEST(Executor, RandomSplitsRunEachBlockOnce) {
  uint64_t sharedLaunches = 0;
  for (uint64_t seed = 0; seed < 120; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    auto flip = [&] { return random() % 2 == 0; };
    Rig rig(seed, 1 + random() % 4, flip() ? 256 * KiB : INT64_MAX);
    auto n = static_cast<int64_t>(1000 + random() % 300000);
    auto halo = static_cast<int64_t>(random() % 3000);
    rig.prepare({.n = n, .halo = halo, .accumulates = true, .onlyOdd = flip()});
    rig.options.chunkBytes = 16 * KiB + random() % (128 * KiB);
    if (flip()) {
      rig.stencil->traits[0].pinned = rig.stencil->footprints->whole()[0].span;
      rig.stencil->traits[1].pinned = rig.stencil->footprints->whole()[1].span;
    }

    BlockSet onGpu = rig.stencil->grid();
    uint64_t count = blockCount(onGpu);
    CpuTeam team(rig.executor, {rig.stencil->call, onGpu, rowMajor, {1e-6, 1e-6}});
    Company company(*rig.stencil->footprints, {});
    std::optional<uint64_t> share;
    if (flip()) {
      team.fixShare(*(share = random() % count));
      company.cpuBlocks = blocksBetween(onGpu, 0, *share, rowMajor);
      onGpu = blocksBetween(onGpu, *share, count, rowMajor);
    }
    rig.options.team = &team;
    rig.options.company = &company;
    rig.run(onGpu);
    EXPECT_TRUE(team.finish().empty());
    EXPECT_TRUE(rig.out == rig.expected);
    team.count(rig.counters);
    uint64_t onCpu = rig.counters.blocksOnCpu;
    EXPECT_EQ(onCpu, share.value_or(onCpu));
    EXPECT_EQ(rig.counters.blocksOnGpu + onCpu, count);
    sharedLaunches += rig.counters.blocksOnGpu > 0 && onCpu > 0;
  }
  EXPECT_GT(sharedLaunches, 40U);
}

TEST(Executor, AFailureAtAnyStepIsReportedAndAppliesNoUpdateTwice) {
  Rig rig(2, 3);
  rig.options.chunkBytes = 32 * KiB;
  int failures = 0;
  for (bool failed = true; failed; ++failures) {
    rig.prepare({.n = 20000, .accumulates = true});
    int countdown = failures;
    injection::Failures injected(
        [&](Operation what) { return what != Operation::Allocate && countdown-- == 0; });
    failed = false;
    try {
      rig.run();
    } catch (const std::runtime_error &) {
      failed = true;
    }
    EXPECT_EQ(failed, countdown < 0);
    EXPECT_EQ(rig.station.pool.bytesInUse(), 0);
    for (size_t i = 0; i < rig.out.size(); ++i)
      ASSERT_TRUE(rig.out[i] == rig.expected[i] || (failed && rig.out[i] == rig.original[i])) << i;
  }
  EXPECT_GT(failures, 20);
}

TEST(Executor, TakesSmallerPassesWhenAllocationFails) {
  Rig rig(3, 2);
  rig.prepare({.n = 500000, .accumulates = true});
  int refusals = 2;
  injection::Failures injected(
      [&](Operation what) { return what == Operation::Allocate && refusals-- > 0; });
  EXPECT_TRUE(rig.run().left.empty());
  EXPECT_TRUE(rig.out == rig.expected);
  EXPECT_LT(rig.counters.peakGpuBytes, 500000 * sizeof(int));
}

TEST(Executor, HandsBackTheBlocksWhenThereIsNoMemoryAtAll) {
  Rig rig(4, 2);
  rig.prepare({.n = 50000});
  injection::Failures injected([](Operation what) { return what == Operation::Allocate; });
  EXPECT_EQ(blockCount(rig.run().left), blockCount(rig.stencil->grid()));
  EXPECT_TRUE(rig.out == rig.original);
}

TEST(Executor, MoreThreadsThanSeatsShareOneSmallPool) {
  constexpr int64_t limit = 256 * KiB;
  constexpr int64_t n = 100000;
  Rig rig(5, 2, limit);
  rig.options.chunkBytes = 32 * KiB;
  std::vector<int> in(n, 1);
  std::vector<std::vector<int>> outs(3 * Station::callerSeats, std::vector<int>(n, 5));
  std::vector<std::jthread> callers;
  callers.reserve(outs.size());
  for (std::vector<int> &out : outs) {
    callers.emplace_back([&] {
      Stencil stencil({.in = in.data(), .out = out.data(), .n = n, .accumulates = true});
      Counters counters;
      runPasses(rig.executor, rig.station, stencil.call, *stencil.footprints, stencil.traits,
                stencil.grid(), rig.options, counters);
      EXPECT_LE(counters.peakGpuBytes, static_cast<uint64_t>(limit));
    });
  }
  callers.clear();
  for (const std::vector<int> &out : outs)
    EXPECT_EQ(std::ranges::count(out, 7), n);
}

TEST(Executor, AnExceptionInALoopReachesItsCaller) {
  Executor executor(3);
  auto failAtFive = [](size_t index) {
    if (index == 5)
      throw std::out_of_range("five");
  };
  EXPECT_THROW(executor.forEach(100, failAtFive), std::out_of_range);
  std::vector<int> calls(100);
  executor.forEach(calls.size(), [&](size_t index) { ++calls[index]; });
  EXPECT_EQ(std::ranges::count(calls, 1), 100);
}

TEST(Station, StagingNeverTakesMoreThan256MiB) {
  Station station(std::make_unique<EmulatedGpu>(0), 1024, INT64_MAX);
  EXPECT_LE(station.workerRing.bytes() + station.callerRing.bytes() + station.streamRing.bytes() +
                station.smallRing.bytes(),
            256 * MiB);
}

} // namespace
} // namespace memcuda
