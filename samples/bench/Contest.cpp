#include "samples/bench/Contest.h"

#include "runtime/support/Placement.h"

#include <cstdio>
#include <random>

namespace bench {

using namespace memcuda::placement;

Contender::Run Contender::runOnce() {
  setCpuShare(cpuShare);
  BlockCounts before = blocksSoFar();
  Timer timer(*data, 0);
  try {
    variant(timer);
  } catch (const std::exception &error) {
    throw std::runtime_error(label + ": " + error.what());
  }
  BlockCounts after = blocksSoFar();
  double onCpu = after.onCpu - before.onCpu, onGpu = after.onGpu - before.onGpu;
  return {timer.firstMilliseconds(), onCpu + onGpu > 0 ? onCpu / (onCpu + onGpu) : unmeasured};
}

void Contender::warmUp(int runs) {
  for (int run = 0; run < runs; ++run)
    warmUps.push_back(runOnce());
  log("warm-up", warmUps);
}

void Contender::runTimed() { timed.push_back(runOnce()); }

double Contender::typical(double Run::*figure) const {
  if (timed.empty())
    return std::ranges::min(warmUps, {}, &Run::milliseconds).*figure;
  std::vector<double> values(timed.size());
  std::ranges::transform(timed, values.begin(), figure);
  return median(values);
}

double Contender::milliseconds() const { return typical(&Run::milliseconds); }

double Contender::observedShare() const { return typical(&Run::cpuShare); }

double Contender::spentMilliseconds() const {
  double sum = 0;
  for (const std::vector<Run> *runs : {&warmUps, &timed})
    for (const Run &run : *runs)
      sum += run.milliseconds;
  return sum;
}

void Contender::log(const char *stage, const std::vector<Run> &runs) const {
  if (runs.empty())
    return;
  std::fprintf(stderr, "    %-20s %-7s", label.c_str(), stage);
  for (const Run &run : runs) {
    std::fprintf(stderr, " %.2f", run.milliseconds);
    if (!cpuShare && !std::isnan(run.cpuShare))
      std::fprintf(stderr, " (%.0f%%)", 100 * run.cpuShare);
  }
  std::fputc('\n', stderr);
}

Contender winnerOfHeat(std::vector<Contender> contenders) {
  for (Contender &contender : contenders)
    contender.warmUp(2);
  return std::ranges::min(contenders, {}, &Contender::milliseconds);
}

void takeTurns(const std::vector<Contender *> &contenders, int rounds) {
  constexpr double allowedMillisecondsPerRound = 150;
  auto isOutclassed = [&](const Contender &contender) {
    const Contender *fastest = std::ranges::min(contenders, {}, &Contender::milliseconds);
    return contender.spentMilliseconds() > allowedMillisecondsPerRound * rounds &&
           contender.milliseconds() > 2 * fastest->milliseconds();
  };
  std::vector<Contender *> order = contenders;
  std::mt19937 random(rounds);
  for (int round = 0; round < rounds; ++round) {
    for (Contender *contender : order)
      if (!isOutclassed(*contender))
        contender->runTimed();
    // None always comes first, or after the same other one.
    std::ranges::shuffle(order, random);
  }
  std::ranges::for_each(contenders, &Contender::logTimedRuns);
}

} // namespace bench
