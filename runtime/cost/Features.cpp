#include "runtime/cost/Features.h"

#include "runtime/cost/Samples.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace memcuda::cost {
namespace {

using abi::Profile;
using Numbers = Samples::Each<double>;

/// For a loop that data ends, and how much longer its slowest thread keeps a warp.
constexpr double typicalTrips = 12;
constexpr double slowestThread = 1.5;
/// Keeps the products of deep nests finite.
constexpr double mostRepeats = 1e15;

/// How often each sample gets to a place, and how often it would make its warp go there.
struct Visits {
  Numbers thread;
  Numbers warp;
  bool isGuess = false;
};

/// The test's right side less its left.
Numbers marginsOf(const abi::LoopTest &test, const Profile &profile, const Samples &samples) {
  const abi::Node &comparison = profile.nodes[test.comparison];
  unsigned width = profile.nodes[comparison.a].width;
  Numbers margins;
  for (size_t sample = 0; sample < Samples::threads; ++sample) {
    uint64_t left = samples[comparison.a][sample];
    uint64_t right = samples[comparison.b][sample];
    auto number = [&](uint64_t bits) {
      return comparison.op == abi::Op::LessUnsigned ? static_cast<double>(bits)
                                                    : static_cast<double>(signedValue(bits, width));
    };
    margins[sample] = number(right) - number(left);
  }
  return margins;
}

/// How many iterations pass a test whose margin goes on as in the first two.
double tripsUntilFailure(abi::Op comparison, bool expected, double first, double second) {
  if (comparison == abi::Op::Equal) {
    if ((first == 0) != expected)
      return 0;
    if (expected)
      return second == 0 ? INFINITY : 1;
    double steps = first / (first - second);
    return steps > 0 ? steps : INFINITY;
  }
  // `a >= b` is `b - 1 < a`.
  if (!expected) {
    first = 1 - first;
    second = 1 - second;
  }
  if (first <= 0)
    return 0;
  return second < first ? std::ceil(first / (first - second)) : INFINITY;
}

/// The most iterations that the loop's tests allow. Its counter must be zero, and is changed.
Numbers boundsOf(uint32_t number, const Profile &profile, Samples &samples) {
  const std::vector<abi::LoopTest> &tests = profile.loops[number].loop.tests;
  std::vector<Numbers> first;
  first.reserve(tests.size());
  for (const abi::LoopTest &test : tests)
    first.push_back(marginsOf(test, profile, samples));
  Samples::Each<uint64_t> ones;
  ones.fill(1);
  samples.setCounter(number, ones);

  Numbers bounds;
  bounds.fill(INFINITY);
  for (size_t index = 0; index < tests.size(); ++index) {
    const abi::LoopTest &test = tests[index];
    Numbers second = marginsOf(test, profile, samples);
    for (size_t sample = 0; sample < Samples::threads; ++sample)
      bounds[sample] = std::min(bounds[sample],
                                tripsUntilFailure(profile.nodes[test.comparison].op, test.expected,
                                                  first[index][sample], second[sample]));
  }
  return bounds;
}

/// The iterations for each time that the loop is entered. Leaves each sample warp in a different
/// part of them, since inner loops and guards may depend on the counter.
Visits tripsOf(uint32_t number, const Profile &profile, Samples &samples) {
  const Profile::Repetition &loop = profile.loops[number];
  Visits trips = {boundsOf(number, profile, samples), {}};
  Samples::Each<uint64_t> iterations;
  for (size_t sample = 0; sample < Samples::threads; ++sample) {
    double &count = trips.thread[sample];
    count += loop.runsOnce ? 1 : 0;
    double slowest = 1;
    if (loop.span != abi::none) {
      count = std::min<double>(count, std::bit_width(samples[loop.span][sample]));
    } else if (!loop.loop.complete || std::isinf(count)) {
      // A limit that the program bothers to set says something about how long the loop runs.
      constexpr double tellingLimit = 1e5;
      double guess = count > tellingLimit ? typicalTrips : std::sqrt(count * typicalTrips);
      guess = std::min(guess, count);
      slowest = loop.diverges && guess > 0 ? std::min(slowestThread, count / guess) : 1;
      count = guess;
      trips.isGuess = true;
    }
    count = std::min(count, mostRepeats);
    trips.warp[sample] = count * slowest;
    constexpr std::array<double, Samples::warps> progress = {0.5, 1.0 / 6, 5.0 / 6, 0.5};
    iterations[sample] = static_cast<uint64_t>(count * progress[sample / Samples::lanes]);
  }
  samples.setCounter(number, iterations);
  return trips;
}

class Counter {
public:
  explicit Counter(const KernelCall &call) : profile(call.kernel->table->profile), samples(call) {
    iterations.reserve(profile.loops.size());
    for (uint32_t loop = 0; loop < profile.loops.size(); ++loop)
      iterations.push_back(tripsOf(loop, profile, samples));
    chances = samples.chances();
    for (uint32_t loop = 0; loop < profile.loops.size(); ++loop) {
      Visits entries = visitsOf(profile.loops[loop].entry);
      Visits &total = iterations[loop];
      for (size_t sample = 0; sample < Samples::threads; ++sample) {
        total.thread[sample] = std::min(total.thread[sample] * entries.thread[sample], mostRepeats);
        total.warp[sample] = std::min(total.warp[sample] * entries.warp[sample], mostRepeats);
      }
      total.isGuess = total.isGuess || entries.isGuess;
    }
  }

  void addOperations(Features &features) const {
    double all = 0;
    double guessed = 0;
    for (const Profile::Stretch &stretch : profile.stretches) {
      Visits visits = visitsOf(stretch.place);
      auto [thread, warp] = averagesOf(visits);
      // A newer compiler may know more kinds.
      size_t kinds = std::min(stretch.operations.size(), abi::operationKinds);
      for (size_t kind = 0; kind < kinds; ++kind) {
        features.perThread.values[kind] += thread * stretch.operations[kind];
        features.perWarp.values[kind] += warp * stretch.operations[kind];
      }
      double operations = warp * std::reduce(stretch.operations.begin(), stretch.operations.end());
      all += operations;
      guessed += visits.isGuess ? operations : 0;
    }
    features.isGuess = profile.hasCalls || 3 * guessed > all;
  }

private:
  Visits visitsOf(const Profile::Place &place) const {
    Visits visits = {};
    if (place.loop == abi::none) {
      visits.thread.fill(1);
      visits.warp.fill(1);
    } else {
      visits = iterations[place.loop];
    }
    for (size_t sample = 0; place.guard != abi::none && sample < Samples::threads; ++sample) {
      double chance = chances[place.guard][sample];
      visits.thread[sample] *= chance;
      // Neighbours' data is alike, so a warp counts as four independent threads.
      double both = (1 - chance) * (1 - chance);
      visits.warp[sample] *= place.diverges ? 1 - both * both : chance;
    }
    return visits;
  }

  /// For a thread, and for a warp.
  std::pair<double, double> averagesOf(const Visits &visits) const {
    std::pair<double, double> averages;
    for (size_t warp = 0; warp < Samples::warps; ++warp) {
      double mean = 0;
      double most = 0;
      for (size_t lane = 0; lane < Samples::lanes; ++lane) {
        size_t sample = warp * Samples::lanes + lane;
        mean += Samples::weightOfLane(lane) * visits.thread[sample];
        most = std::max(most, visits.warp[sample]);
      }
      averages.first += samples.weightOfWarp(warp) * mean;
      averages.second += samples.weightOfWarp(warp) * most;
    }
    return averages;
  }

  const Profile &profile;
  Samples samples;
  std::vector<Visits> iterations;
  std::vector<Samples::Each<float>> chances;
};

void assumeStreaming(const abi::KernelTable &table, Features &features) {
  using enum abi::Operation;
  constexpr double wordBytes = 4;
  constexpr double hiddenWork = 300;
  double threads = static_cast<double>(volume(features.shape.grid)) *
                   static_cast<double>(volume(features.shape.block));
  double words = features.bytes / wordBytes / std::max(threads, 1.0);
  features.perThread[Index] = 8;
  features.perThread[ConsecutiveAccess] = words;
  features.perThread[Float] = 2 * words + (table.hasHiddenWork ? hiddenWork : 0);
  features.perWarp = features.perThread;
  features.isGuess = true;
}

} // namespace

Features featuresOf(const KernelCall &call, int64_t bytes) {
  const abi::KernelTable &table = *call.kernel->table;
  Features features = {.shape = call.shape,
                       .bytes = static_cast<double>(bytes),
                       .isVectorised = table.profile.cpuCode == Profile::CpuCode::Vector};
  features.shape.grid = call.blocks().extent;
  if (table.profile.stretches.empty())
    assumeStreaming(table, features);
  else
    Counter(call).addOperations(features);
  return features;
}

} // namespace memcuda::cost
