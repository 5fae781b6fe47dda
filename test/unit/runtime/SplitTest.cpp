// The dealer and the history, against simulated devices.
#include "runtime/split/Dealer.h"
#include "runtime/split/History.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>

namespace memcuda {
namespace {

/// Sixteen cores, and a GPU that runs chunks one at a time and asks for four ahead.
class Simulation {
public:
  static constexpr uint64_t blocks = 64 * 1024;
  static constexpr uint64_t chunk = 1024;
  static constexpr unsigned threads = 16;
  using Weight = std::function<double(uint64_t block)>;

  /// The times are for a block of weight 1.
  Simulation(double cpuBlock, double gpuBlock, Dealer::Guess guess, const Weight &weight)
      : cpuBlock(cpuBlock), gpuBlock(gpuBlock), dealer(blocks, threads, guess) {
    for (uint64_t block = 0; block < blocks; ++block)
      weightBefore.push_back(weightBefore.back() + weight(block));
  }

  /// The time that it takes, over the best possible.
  double run() {
    std::vector<uint64_t> starts;
    for (uint64_t end = blocks; end > 0; end -= chunk)
      starts.push_back(end - chunk);
    dealer.expectChunks(starts);
    for (int ahead = 0; ahead < 4; ++ahead)
      askForGpu();
    for (unsigned thread = 0; thread < threads; ++thread)
      askForCpu();
    while (!events.empty()) {
      auto event = events.extract(events.begin());
      now = event.key();
      event.mapped()();
    }
    EXPECT_EQ(onCpu + onGpu, blocks);
    return now * (threads / cpuBlock + 1 / gpuBlock) / weightBefore.back();
  }

  uint64_t onCpu = 0;
  uint64_t onGpu = 0;

private:
  void askForCpu() {
    std::optional<Dealer::Range> piece = dealer.takeForCpu(now);
    if (!piece)
      return;
    onCpu += piece->count();
    double seconds = cpuBlock * (weightBefore[piece->last] - weightBefore[piece->first]);
    events.emplace(now + seconds, [=, this] {
      dealer.cpuFinished(*piece, seconds);
      askForCpu();
    });
  }

  void askForGpu() {
    uint64_t end = blocks - onGpu;
    if (end == 0 || !dealer.takeForGpu(end - chunk, now))
      return;
    onGpu += chunk;
    gpuFree = std::max(gpuFree, now) + gpuBlock * (weightBefore[end] - weightBefore[end - chunk]);
    events.emplace(gpuFree, [this] {
      dealer.gpuFinished(chunk, now);
      askForGpu();
    });
  }

  double cpuBlock;
  double gpuBlock;
  Dealer dealer;
  std::vector<double> weightBefore = {0};
  std::multimap<double, std::function<void()>> events;
  double now = 0;
  double gpuFree = 0;
};

double even(uint64_t) { return 1; }

TEST(Dealer, DoesNotJudgeTheCpuByAColdStart) {
  Dealer dealer(1 << 20, 1, {.cpuBlock = 1e-6});
  dealer.cpuFinished(*dealer.takeForCpu(0), 2e-3, /*isCold=*/true);
  EXPECT_EQ(dealer.cpuEvidence(), 0);
  for (int piece = 0; piece < 10; ++piece) {
    Dealer::Range range = *dealer.takeForCpu(0);
    // It may yet turn out that every block is that slow.
    EXPECT_TRUE(piece > 0 || range.count() == 1);
    dealer.cpuFinished(range, 0.5e-6 * static_cast<double>(range.count()));
  }
  EXPECT_NEAR(dealer.cpuBlock(), 0.5e-6, 1e-9);
  EXPECT_NEAR(*dealer.meanCpuBlock(), 0.5e-6, 1e-9);
}

TEST(Dealer, BothFinishTogetherWhateverTheirSpeeds) {
  constexpr double gpuBlock = 0.3e-6;
  for (double cpuBlock : {1e-6, 4e-6, 10e-6, 50e-6, 200e-6}) {
    SCOPED_TRACE(cpuBlock);
    EXPECT_LT(Simulation(cpuBlock, gpuBlock, {cpuBlock, gpuBlock}, even).run(), 1.06);
  }
}

TEST(Dealer, CorrectsAGuessThatIsFarOff) {
  for (double error : {0.2, 5.0}) {
    EXPECT_LT(Simulation(5e-6, 0.3e-6, {5e-6 * error, 0.3e-6}, even).run(), 1.06);
    EXPECT_LT(Simulation(5e-6, 0.3e-6, {5e-6, 0.3e-6 * error}, even).run(), 1.06);
  }
}

TEST(Dealer, ASlowCpuTakesNothingThatItWouldFinishLast) {
  Simulation simulation(2e-3, 0.3e-6, {2e-3, 0.3e-6}, even);
  simulation.run();
  EXPECT_EQ(simulation.onCpu, 0U);
}

TEST(Dealer, UnevenGridsBalanceThemselves) {
  auto rising = [](uint64_t block) {
    return 0.1 + 2.0 * static_cast<double>(block) / Simulation::blocks;
  };
  auto falling = [&](uint64_t block) { return rising(Simulation::blocks - block); };
  EXPECT_LT(Simulation(5e-6, 0.3e-6, {5e-6, 0.3e-6}, rising).run(), 1.06);
  EXPECT_LT(Simulation(5e-6, 0.3e-6, {5e-6, 0.3e-6}, falling).run(), 1.06);
}

/// How often each choice is made in `launches`, given what each really takes.
std::array<int, 3> choices(History &history, const Load &load, std::array<double, 3> seconds,
                           int launches) {
  std::array<int, 3> counts = {};
  history.cpuBlock = seconds[0] * load.threads / load.blocks;
  for (int launch = 0; launch < launches; ++launch) {
    auto choice = static_cast<size_t>(history.choose(load));
    ++counts[choice];
    history.record(static_cast<Devices>(choice), load, seconds[choice]);
  }
  return counts;
}

constexpr Load pinned = {.blocks = 1e5, .threads = 16, .linkTime = 20e-3, .canSplit = true};

TEST(History, SettlesOnTheBestAndPaysLittleForDoubt) {
  for (std::array<double, 3> seconds :
       {std::array{17e-3, 23e-3, 13e-3}, {17e-3, 23e-3, 21e-3}, {60e-3, 23e-3, 30e-3}}) {
    History history;
    choices(history, pinned, seconds, 6);
    std::array<int, 3> counts = choices(history, pinned, seconds, 500);
    double total = std::inner_product(counts.begin(), counts.end(), seconds.begin(), 0.0);
    EXPECT_LT(total / 500, 1.025 * std::ranges::min(seconds));
  }
}

TEST(History, IsNotMisledByASplitsLuckyRuns) {
  History history;
  history.cpuBlock = 60e-3 * pinned.threads / pinned.blocks;
  constexpr double onGpu = 23e-3;
  constexpr std::array splits = {21e-3, 33e-3, 30e-3};
  constexpr int launches = 300;
  double total = 0;
  for (int launch = 0; launch < launches; ++launch) {
    Devices choice = history.choose(pinned);
    std::array seconds = {60e-3, onGpu, splits[history.runsOn(Devices::Both) % splits.size()]};
    total += seconds[static_cast<size_t>(choice)];
    history.record(choice, pinned, seconds[static_cast<size_t>(choice)]);
  }
  EXPECT_LT(total / launches, 1.03 * onGpu);
}

TEST(History, ASplitMustWinClearly) {
  for (auto [split, wins] : {std::pair{22.6e-3, false}, {21e-3, true}}) {
    History history;
    choices(history, pinned, {60e-3, 23e-3, split}, 8);
    EXPECT_EQ(choices(history, pinned, {60e-3, 23e-3, split}, 100)[2] > 50, wins);
  }
}

TEST(History, OneSlowRunChangesNothingAndTwoAreSoonForgotten) {
  constexpr std::array seconds = {60e-3, 23e-3, 26e-3};
  History history;
  choices(history, pinned, seconds, 8);
  history.record(Devices::Gpu, pinned, 80e-3);
  EXPECT_EQ(history.choose(pinned), Devices::Gpu);
  history.record(Devices::Gpu, pinned, 80e-3);
  EXPECT_EQ(history.choose(pinned), Devices::Both);
  EXPECT_GT(choices(history, pinned, seconds, 40)[1], 24);
}

TEST(History, NeverTriesWhatCannotWin) {
  History slowCpu;
  EXPECT_EQ(choices(slowCpu, pinned, {5, 23e-3, 23e-3}, 100), (std::array{0, 100, 0}));

  // Staging a block takes a core longer than computing it does.
  Load pageable = pinned;
  pageable.stagingTime = 16 * 20e-3;
  History fastCpu;
  EXPECT_EQ(choices(fastCpu, pageable, {15e-3, 30e-3, 18e-3}, 100), (std::array{100, 0, 0}));
}

TEST(History, DoesNotJudgeTheGpuWhileItsSlotsAreBeingMade) {
  for (bool madeSlots : {false, true}) {
    History history;
    history.cpuBlock = 60e-3 * pinned.threads / pinned.blocks;
    for (int run = 0; run < 2; ++run) {
      history.record(Devices::Gpu, pinned, 40e-3, madeSlots);
      history.record(Devices::Both, pinned, 30e-3);
    }
    EXPECT_EQ(history.choose(pinned), madeSlots ? Devices::Gpu : Devices::Both);
  }
}

TEST(History, NoticesWhenALoserHasBecomeTheBest) {
  History history;
  choices(history, pinned, {17e-3, 23e-3, 21e-3}, 20);
  EXPECT_GT(choices(history, pinned, {17e-3, 23e-3, 12e-3}, 200)[2], 150);
}

} // namespace
} // namespace memcuda
