// What the link and the host's memory allow, and how close the streaming samples come.
#pragma once

#include "samples/bench/Measurements.h"

namespace bench {

/// Bytes a millisecond.
struct Rates {
  /// Between pinned memory and the GPU.
  double up = unmeasured;
  double down = unmeasured;
  /// Each way, while both are busy.
  double bothWays = unmeasured;
  /// All cores reading the host's memory.
  double memory = unmeasured;

  /// The least milliseconds in which a sample's bytes can cross the link.
  double linkTime(const Times &sample) const;
  /// The least in which any device can read or write each of them once.
  double memoryTime(const Times &sample) const;
};

/// Each is the best of the runs.
Rates measureRates(const Options &options);

} // namespace bench
