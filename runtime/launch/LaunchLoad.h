// What a launch will ask of the machine, as far as its footprint tells.
#pragma once

#include "runtime/launch/Analysis.h"
#include "runtime/split/History.h"

namespace memcuda {

/// The bytes that would move if the launch ran on copies.
struct Traffic {
  int64_t up = 0;
  int64_t down = 0;
  /// Those that are not pinned.
  int64_t staged = 0;

  int64_t bytes() const { return up + down; }
};

/// Bytes a second, on the generous side: a guess that is too good only costs a trial.
constexpr double linkRate = 55e9;
constexpr double coreCopyRate = 5e9;

Traffic trafficOf(const Analysis &analysis);
/// For an idle machine, and without the kernel's own time.
Load loadOf(const KernelCall &call, const Traffic &traffic);

} // namespace memcuda
