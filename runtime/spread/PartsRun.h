// Runs the parts of a launch side by side.
#pragma once

#include "runtime/launch/Resident.h"
#include "runtime/spread/Parts.h"

namespace memcuda::spread {

/// Runs a launch on the current GPU and the cores, and adds to the counters.
using RunHere = std::function<void(const abi::Clauses &, const KernelCall &, Counters &, Hints)>;

struct PartsRun {
  const WholeLaunch &launch;
  std::vector<Part> &parts;
  /// It may be null.
  std::shared_ptr<Station> home;
  /// Whether the data stays where the parts leave it.
  bool stays;
  Hints hints;
  const RunHere &runHere;
  Counters &counters;
};

/// Returns how long each part took on this rank, as far as that was waited for. It returns nothing,
/// and has done nothing, if some target cannot take its part.
std::optional<std::vector<double>> runParts(const PartsRun &run);

} // namespace memcuda::spread
