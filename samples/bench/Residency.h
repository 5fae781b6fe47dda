// Measurements of kept data, of data larger than the GPU, and of pinning.
#pragma once

#include "samples/bench/Measurements.h"
#include "samples/bench/Solver.h"

namespace bench {

/// In milliseconds, for each Solver::Version.
struct SolverTimes {
  size_t bytes = 0;
  int steps = 0;
  std::array<double, 3> step = {unmeasured, unmeasured, unmeasured};
  std::array<double, 3> whole = step;
};

/// The versions take turns. A whole run's time is the median. A step's comes from the laps between
/// the first and the last, which have no bulk transfers: the sum of their medians, over their
/// steps.
SolverTimes measureSolver(const SolverSample &sample, const Options &options);

enum class Issuer { Plain, Kept, Unasked };

/// The host's microseconds for one launch on data that is on the GPU.
double timeIssuing(Issuer issuer, cudaStream_t stream);

/// Medians for each Issuer, in the default stream and in a created one.
using IssuingTimes = std::array<std::array<double, 3>, 2>;

IssuingTimes measureIssuing(const Options &options);

/// Milliseconds per GiB.
struct PinningTimes {
  double fresh = unmeasured;
  double recycled = unmeasured;
  double mallocHost = unmeasured;
};

PinningTimes measurePinning(const Options &options);

struct CappedTimes {
  size_t bytes = 0;
  size_t cap = 0;
  size_t peak = 0;
  double uncapped = unmeasured;
  double capped = unmeasured;
};

/// Times a sample on pageable memory, without a cap on GPU memory and with one at a quarter of its
/// data. Throws if the peak exceeds the cap, or if blocks ran on the CPU.
CappedTimes measureCapped(const Sample &sample, const Options &options);

/// What `measureCapped` runs in a process of its own. It prints the bytes and the milliseconds.
void probe(const Sample &sample, const Options &options);

} // namespace bench
