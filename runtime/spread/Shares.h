// How much of a grid each GPU and each rank gets. It is pure.
#pragma once

#include "runtime/footprint/BlockSet.h"

#include <span>

namespace memcuda::spread {

struct Taker {
  /// For the whole grid by itself, and for any part at all.
  double seconds = 0;
  double overhead = 0;
  /// How long all the grid's data would take over rank 0's link to it. All ranks share that link.
  double networkSeconds = 0;
  /// It gets a share even if that costs time.
  bool isForced = false;
};

struct Division {
  /// They add up to 1.
  std::vector<double> shares;
  /// What that should take.
  double seconds = 0;
};

Division divide(std::span<const Taker> takers);

/// Cuts a grid along one axis, into a box for each share. A box has no blocks if the axis is too
/// short to give it any.
std::vector<BlockBox> cutGrid(Dim3 grid, int axis, std::span<const double> shares);

} // namespace memcuda::spread
