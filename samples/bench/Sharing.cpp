#include "samples/bench/Sharing.h"

#include "samples/bench/Rival.h"

#include <unistd.h>

#include <deque>
#include <numeric>
#include <random>
#include <span>

namespace bench {
namespace {

using Seconds = std::chrono::duration<double>;
/// Numbers of samples.
using Group = std::vector<size_t>;

/// Two programs for each sample, with a board and without, of which only a few run at a time.
class Field {
public:
  Field(const Mix &mix, const Options &options)
      : members(samples()), board("/dev/shm/memcuda-benchmark-" + std::to_string(getpid())),
        tempo(std::sqrt(options.scale)) {
    constexpr double sizeOfEach = 0.25;
    members.push_back(scenes().back());
    for (const Sample &sample : members)
      for (const std::string &itsBoard : {std::string("off"), board})
        rivals.emplace_back(sample, mix.memory, sizeOfEach * options.scale, itsBoard);
    for (const Rival &rival : rivals)
      rival.awaitReady();
  }
  ~Field() {
    rivals.clear();
    unlink(board.c_str());
  }
  Field(const Field &) = delete;
  Field &operator=(const Field &) = delete;

  size_t size() const { return members.size(); }

  /// Each program's launches a second. The first part of a turn is for settling, and does not
  /// count.
  std::vector<double> run(const Group &group, const Policy &policy) const {
    Seconds settling(tempo * 0.2);
    Seconds counting(tempo * (group.size() == 1 ? 0.1 : 0.3));
    auto begin = Rival::Clock::now() + duration_cast<Rival::Clock::duration>(settling);
    auto end = begin + duration_cast<Rival::Clock::duration>(counting);
    auto rivalOf = [&](size_t member) -> const Rival & {
      return rivals[2 * member + (policy.usesBoard ? 1 : 0)];
    };
    for (size_t member : group)
      rivalOf(member).start({begin, end, policy.isGpuOnly});
    std::vector<double> rates;
    std::fprintf(stderr, "  %-19s", std::string(policy.name).c_str());
    for (size_t member : group) {
      Rival::Score score = rivalOf(member).awaitScore();
      rates.push_back(score.launchesPerSecond);
      std::fprintf(stderr, " %s %.0f/s, %.0f%% on %.1f cores;",
                   std::string(members[member].name).c_str(), score.launchesPerSecond,
                   100 * score.cpuShare, score.cores);
    }
    std::fputc('\n', stderr);
    for (size_t member : group)
      rivalOf(member).startChecking();
    for (size_t member : group)
      rivalOf(member).awaitReady();
    return rates;
  }

private:
  std::vector<Sample> members;
  std::string board;
  /// Smaller problems get shorter turns.
  double tempo;
  std::deque<Rival> rivals;
};

/// Groups of `size` in which each member appears equally often, and none twice in one.
std::vector<Group> drawGroups(size_t members, size_t size, std::mt19937 &random) {
  Group order(members);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random);
  std::vector<Group> groups(std::lcm(members, size) / size);
  for (size_t place = 0; place < groups.size() * size; ++place)
    groups[place / size].push_back(order[place % members]);
  return groups;
}

struct Heat {
  size_t countIndex;
  size_t policy;
  Group group;
  std::vector<double> rates;
};

Throughputs summarise(const std::vector<Heat> &heats, size_t members) {
  std::vector<double> alone(members);
  for (const Heat &heat : heats)
    if (heat.group.size() == 1 && !policies[heat.policy].usesBoard)
      alone[heat.group[0]] = std::max(alone[heat.group[0]], heat.rates[0]);

  Throughputs all = {};
  for (const Heat &heat : heats) {
    auto alike = static_cast<double>(std::ranges::count_if(heats, [&](const Heat &other) {
      return other.countIndex == heat.countIndex && other.policy == heat.policy;
    }));
    std::vector<double> speeds(heat.group.size());
    std::ranges::transform(heat.rates, heat.group, speeds.begin(),
                           [&](double rate, size_t member) { return rate / alone[member]; });
    Throughput &sum = all[heat.countIndex][heat.policy];
    sum.total += std::reduce(speeds.begin(), speeds.end()) / alike;
    sum.slowest += std::ranges::min(speeds) / alike;
  }
  return all;
}

} // namespace

Throughputs measureSharing(const Mix &mix, const Options &options) {
  Field field(mix, options);
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): each run has the same groups.
  std::vector<Heat> heats;
  auto runHeats = [&](size_t countIndex) {
    std::vector<size_t> order(policies.size());
    std::iota(order.begin(), order.end(), 0);
    for (const Group &group : drawGroups(field.size(), programCounts[countIndex], random)) {
      std::ranges::shuffle(order, random);
      for (size_t policy : order)
        heats.push_back({countIndex, policy, group, field.run(group, policies[policy])});
    }
  };

  // Every program makes its staging slots, and those without a board learn on an idle machine.
  // Those with one must find their way among the others.
  for (size_t member = 0; member < field.size(); ++member)
    for (const Policy &policy : std::span(policies).first(policies.size() - 1))
      field.run({member}, policy);
  for (int round = 0; round < options.runs; ++round)
    for (size_t countIndex = 1; countIndex < programCounts.size(); ++countIndex)
      runHeats(countIndex);
  runHeats(0);
  return summarise(heats, field.size());
}

} // namespace bench
