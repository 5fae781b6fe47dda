// The throughput of several programs that run at once.
#pragma once

#include "samples/bench/Measurements.h"

namespace bench {

/// All the samples with one launch, and the ray tracer, equally often on one kind of memory.
struct Mix {
  std::string_view name;
  Memory memory;
};

constexpr std::array<Mix, 2> mixes = {
    {{"pageable", Memory::Pageable}, {"pinned", Memory::PinnedByMemcuda}}};

struct Policy {
  std::string_view name;
  bool isGpuOnly;
  bool usesBoard;
};

/// The last is the default.
constexpr std::array<Policy, 4> policies = {{{"GPU only, no board", true, false},
                                             {"GPU only", true, true},
                                             {"auto, no board", false, false},
                                             {"auto", false, true}}};

constexpr std::array<size_t, 3> programCounts = {1, 4, 8};

/// A program's speed is its launches a second, over the most that it reaches alone without a board.
/// Each figure is a mean over groups of programs.
struct Throughput {
  /// The sum of a group's speeds, and the least of them.
  double total = 0;
  double slowest = 0;
};

/// By number of programs, and then by policy.
using Throughputs = std::array<std::array<Throughput, policies.size()>, programCounts.size()>;

Throughputs measureSharing(const Mix &mix, const Options &options);

} // namespace bench
