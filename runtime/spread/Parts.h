// A launch cut into parts, each of which is a launch of its own for one GPU or rank.
#pragma once

#include "runtime/cluster/Messages.h"

namespace memcuda::spread {

/// Where a part runs.
struct Target {
  int rank = 0;
  /// On rank 0, the number of a GPU other than the current one. On another rank, which of its GPUs.
  std::optional<unsigned> gpu;

  bool isHome() const { return rank == 0 && !gpu; }
  bool operator==(const Target &) const = default;
};

struct Part {
  Target target;
  abi::Clauses clauses;
  KernelCall call;
  std::shared_ptr<const tasks::Description> what;
  /// Away from home, its sums and its flags are in memory of its own.
  std::optional<Reductions::Copy> sums;
  std::vector<FlagCopy> flags;
  /// All of that memory. The clauses refer to these.
  std::vector<abi::Extent> ownMemory;
};

struct WholeLaunch {
  const abi::Clauses &clauses;
  const KernelCall &call;
  SiteRecord &site;
  const tasks::Description &what;
};

/// A part for each target that gets any blocks. Empty unless they can all run at once on separate
/// copies. No more than one target is home.
std::vector<Part> cutIntoParts(const WholeLaunch &launch, std::span<const Target> targets,
                               std::span<const double> shares);

} // namespace memcuda::spread
