// What a plan finds on the GPU, and what it leaves there.
#pragma once

#include "runtime/footprint/Footprint.h"

#include <vector>

namespace memcuda {

/// A host range whose device memory outlasts the plan.
struct Home {
  ByteRange host;
  /// From a host address to the device address of its copy, and of its lasting snapshot.
  int64_t distance = 0;
  int64_t snapshotDistance = 0;
};

struct Residents {
  /// Disjoint. The sets below lie in them.
  std::vector<Home> homes;
  /// These are not uploaded.
  ByteSet present;
  /// These are not downloaded.
  ByteSet staying;
  /// These stay, and are also downloaded if they are written for certain.
  ByteSet leaving;
  /// If these are uploaded and may be written, they get a lasting snapshot.
  ByteSet snapshotted;

  ByteSet downloadsOf(const Touched &touched) const {
    return (touched.written() - staying) | (touched.sure & leaving);
  }

  const Home *homeOf(ByteRange range) const {
    auto home = std::ranges::find_if(homes, [&](auto &each) { return each.host.contains(range); });
    return home == homes.end() ? nullptr : &*home;
  }
};

} // namespace memcuda
