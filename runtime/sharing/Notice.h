// One process's entry on the board, and how the machine is divided among such entries.
#pragma once

#include "runtime/sharing/Claim.h"

#include <bitset>
#include <span>

namespace memcuda::sharing {

/// Cores with higher numbers wrap around.
using CoreSet = std::bitset<1024>;

/// The file holds these as they are. Any change needs a new version of the board.
struct Notice {
  struct GpuUse {
    GpuUuid uuid = {};
    GpuShares shares;
  };

  /// No notice is believed for longer, so a process that has been stopped soon drops out.
  static constexpr int64_t longestLife = 250'000'000;

  /// In nanoseconds on the steady clock.
  int64_t validUntil = 0;
  CoreSet affinity;
  double coresWanted = 0;
  /// As the operating system has lately counted.
  double coresUsed = 0;
  std::array<GpuUse, 8> gpus = {};

  /// Whether it is in force, and all its numbers are possible.
  bool isCredible(int64_t now) const;
  /// How much of its work falls on these cores.
  double partOn(const CoreSet &cores) const;
};

/// The cores that a process with `threads` gets, if nobody gets more than it wants and the others
/// get equal parts. All the load that is not on the board counts as one program.
double fairCores(const CoreSet &affinity, unsigned threads, std::span<const Notice> others,
                 double unlistedCores);

GpuShares sharesOn(const GpuUuid &gpu, std::span<const Notice> notices);

} // namespace memcuda::sharing
