#include "runtime/spread/Policy.h"

#include "runtime/cluster/Ranks.h"
#include "runtime/residency/Residency.h"
#include "runtime/spread/Gpus.h"
#include "runtime/spread/Variables.h"
#include "runtime/support/DeviceTotals.h"

#include <cmath>
#include <utility>

namespace memcuda::spread {
namespace {

/// What a part costs whatever its size, when its data stays and when it passes.
constexpr double stayingOverhead = 20e-6;
constexpr double passingOverhead = 300e-6;
/// Spreading must promise this much, since the estimates are rough.
constexpr double margin = 0.8;

std::vector<int> otherGpusAmong(const Policy::Choice &choice) {
  std::vector<int> gpus;
  for (size_t index = 0; index < choice.targets.size(); ++index)
    if (const auto &[rank, gpu] = choice.targets[index];
        rank == 0 && gpu && choice.shares[index] > 0)
      gpus.push_back(static_cast<int>(*gpu));
  return gpus;
}

int sizeClass(uint64_t size) { return static_cast<int>(std::bit_width(size)); }

/// A launch's time on each kind of device.
class Estimate {
public:
  Estimate(const WholeLaunch &launch, const Station *home, bool passes)
      : times(cost::estimate({launch.site, launch.call, launch.what.bytes},
                             home ? home->gpu.get() : nullptr)),
        bytes(passes ? static_cast<double>(launch.what.effects.needed.bytes() +
                                           launch.what.written.bytes())
                     : 0),
        wantsCpu(tasks::fixedShareOf(launch.what) == 1.0),
        linkRate(home ? home->linkRates[0].load() : scheduling::ClusterNode().linkBytesPerSecond) {}

  bool usesGpusOf(const scheduling::ClusterNode &node) const {
    return !wantsCpu && !node.gpuSpeeds.empty();
  }
  double onGpu(double speed) const { return std::max(times.gpuSeconds / speed, bytes / linkRate); }
  double onCores(const scheduling::ClusterNode &node) const {
    return std::max(times.coreSeconds / node.cores / node.cpuSpeed, times.cpuLeastSeconds);
  }

  const cost::Times times;
  const double bytes;

private:
  const bool wantsCpu;
  const double linkRate;
};

} // namespace

Policy::Experience &Policy::experienceOf(const WholeLaunch &launch) {

  return experiences[{&launch.site, launch.call.kernel, sizeClass(volume(launch.call.shape.grid)),
                      sizeClass(launch.what.bytes)}];
}

Policy::Looks &Policy::looksAt(const SiteRecord &site, const KernelCall &call) {
  return looks[{&site, call.kernel, sizeClass(volume(call.shape.grid))}];
}

bool Policy::isWorthALook(const SiteRecord &site, const KernelCall &call) {
  Looks &known = looksAt(site, call);
  hasPromise = false;
  if (distribution || known.toSkip == 0 || evictionsSeen != bytesEvicted)
    return true;
  --known.toSkip;
  return false;
}

void Policy::noteLook(const SiteRecord &site, const KernelCall &call, bool wasPromising) {
  // The first few measure it.
  constexpr unsigned fewLooks = 4;
  constexpr unsigned mostDoublings = 7;
  Looks &known = looksAt(site, call);
  known.inVain = wasPromising ? 0 : std::min(known.inVain + 1, fewLooks + mostDoublings);
  known.toSkip = known.inVain < fewLooks ? 0 : 1U << (known.inVain - fewLooks);
}

Policy::Options Policy::optionsFor(const WholeLaunch &launch, const Station *home, bool passes) {
  std::vector<int> gpus = home ? otherGpus(*home) : std::vector<int>();
  if (!launch.call.kernel->table->usedVariables.empty())
    std::erase_if(gpus, std::not_fn(maySetVariablesOn));
  scheduling::Cluster cluster = {{describeNode(home, gpus)}};
  if (const cluster::Ranks *ranks = cluster::Ranks::get(); ranks && launch.what.mayLeaveRank)
    ranks->describe(cluster, powerOf(home));

  Estimate estimate(launch, home, passes);
  double overhead = passes ? passingOverhead : stayingOverhead;
  const scheduling::ClusterNode &own = cluster.nodes.front();
  Options options = {.targets = {Target()}, .bytesPerSecond = own.linkBytesPerSecond};
  options.takers = {{estimate.usesGpusOf(own) ? estimate.onGpu(1) : estimate.onCores(own)}};
  for (size_t index = 0; index < gpus.size() && estimate.usesGpusOf(own); ++index) {
    options.targets.push_back({0, gpus[index]});
    options.takers.push_back(
        {estimate.onGpu(own.gpuSpeeds[index + 1]), overhead, 0, usesAllGpus()});
  }
  for (int rank = 1; rank < std::ssize(cluster.nodes); ++rank) {
    const scheduling::ClusterNode &node = cluster.nodes[rank];
    options.bytesPerSecond = std::min(options.bytesPerSecond, node.networkBytesPerSecond);
    Taker taker = {estimate.onCores(node), overhead + 4 * node.latency,
                   estimate.bytes / node.networkBytesPerSecond, cluster.usesAllNodes};
    auto add = [&](std::optional<unsigned> gpu) {
      options.targets.push_back({rank, gpu});
      options.takers.push_back(taker);
      options.takers.back().seconds += taker.networkSeconds / 2;
    };
    if (!estimate.usesGpusOf(node)) {
      add(std::nullopt);
      continue;
    }
    for (unsigned gpu = 0; gpu < node.gpuSpeeds.size(); ++gpu) {
      taker.seconds = estimate.onGpu(node.gpuSpeeds[gpu]);
      add(gpu);
    }
  }
  options.takers.front().isForced = options.isForced();
  if (!passes && home && !gpus.empty()) {
    int64_t evictedBefore = std::exchange(evictionsSeen, bytesEvicted);
    int64_t room = std::min(home->pool.limit, home->gpu->memoryBytes());
    int64_t overflow =
        std::max(launch.what.bytes > room ? launch.what.bytes : 0, evictionsSeen - evictedBefore);
    options.overflowSeconds = 2 * static_cast<double>(overflow) / own.linkBytesPerSecond;
  }

  // The model cannot see loops that depend on data. A first run has other costs, and does not
  // count.
  const Experience::Way &alone = experienceOf(launch).alone;
  double error = alone.runs > 1 ? alone.seconds / options.takers.front().seconds : 1;
  if (passes || !estimate.usesGpusOf(own))
    for (Taker &taker : options.takers)
      taker.seconds = std::max(taker.seconds * error, taker.networkSeconds);
  return options;
}

std::optional<Policy::Choice> Policy::choosePassing(const WholeLaunch &launch,
                                                    const Station *home) {
  Options options = optionsFor(launch, home, /*passes=*/true);
  const Experience &known = experienceOf(launch);
  double alone = options.takers.front().seconds;
  if (options.isForced())
    return Choice{options.targets, divide(options.takers).shares};

  // Unlike GPUs and links, and the CPU beside the first GPU, show in the parts' times.
  for (size_t index = 0; index < options.targets.size() && known.spread.runs > 1; ++index)
    if (const auto &[rank, gpu] = options.targets[index]; rank == 0)
      if (auto measured = known.secondsOnGpus.find(gpu ? static_cast<int>(*gpu) : -1);
          measured != known.secondsOnGpus.end())
        options.takers[index].seconds = measured->second;
  Division division = divide(options.takers);
  // Each way is tried a few times, and the slower one again now and then.
  constexpr unsigned trials = 3;
  constexpr unsigned runsPerTrial = 64;
  bool isBetter =
      known.spread.runs < trials ||
      (known.alone.runs >= trials && (known.spread.seconds < known.alone.seconds ||
                                      known.alone.runs > runsPerTrial * known.spread.runs));
  bool isClearlyBetter = known.spread.runs >= trials && known.spread.seconds < margin * alone &&
                         known.alone.runs < trials;
  Choice choice = {options.targets, division.shares};
  hasPromise = division.seconds < margin * alone;
  if (!hasPromise || !(isBetter || isClearlyBetter) ||
      !areWorthStarting(otherGpusAmong(choice), alone - division.seconds))
    return std::nullopt;
  return choice;
}

/// A launch that cannot be cut, or that reads everything, draws the data together each time.
std::optional<Policy::Choice> Policy::goOnStaying(const Options &options) {
  int64_t before = std::exchange(bytesMoved, bytesExchanged);
  int64_t moved = bytesMoved - before;
  balance +=
      options.takers.front().seconds + options.overflowSeconds - divide(options.takers).seconds;
  balance = std::min(balance - static_cast<double>(moved) / options.bytesPerSecond, 4 * investment);
  if (balance > -2 * investment || options.isForced())
    return distribution;
  patience *= 4;
  balance = 0;
  return distribution = std::nullopt;
}

std::optional<Policy::Choice> Policy::chooseStaying(const WholeLaunch &launch,
                                                    const Station *home) {
  Options options = optionsFor(launch, home, /*passes=*/false);
  if (distribution && !residency::isAnythingOnGpus()) {
    distribution.reset();
    balance = 0;
  }
  if (distribution && distribution->targets == options.targets)
    return goOnStaying(options);

  double alone = options.takers.front().seconds + options.overflowSeconds;
  // It is their memory that is wanted then, however short the kernel is.
  for (size_t index = 0; index < options.targets.size() && options.overflowSeconds > 0; ++index)
    if (options.targets[index].rank == 0)
      options.takers[index].overhead = 0;
  Division division = divide(options.takers);
  Choice choice = {options.targets, division.shares};
  if (!options.isForced()) {
    hasPromise = division.seconds < margin * alone;
    if (distribution || !hasPromise)
      return std::nullopt;
    investment = 2 * static_cast<double>(launch.what.bytes) / options.bytesPerSecond + 1e-3;
    balance += alone - division.seconds;
    bool mayStart = areWorthStarting(otherGpusAmong(choice), alone - division.seconds);
    if (balance < patience * investment || !mayStart)
      return std::nullopt;
  }
  balance = 0;
  bytesMoved = bytesExchanged;
  return distribution = std::move(choice);
}

} // namespace memcuda::spread
