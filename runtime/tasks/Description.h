// What is known of a launch once its statement has ended. Like launches share one.
#pragma once

#include "runtime/launch/Clauses.h"
#include "runtime/launch/Prepared.h"
#include "runtime/split/Reductions.h"
#include "runtime/spread/Flags.h"

namespace memcuda::tasks {

using residency::Accesses;

/// Nothing in it refers to the launching statement's own objects.
struct Description {
  /// A pointer argument, and the part of a window that it is for.
  struct Pointer {
    uint32_t offset;
    ByteRange array;
  };

  /// What orders it among other tasks: host and device memory, variables, and standard output.
  Accesses order = {{}, allMemory};
  /// Its statement has to carry it out, since it needs that thread, or has no footprint.
  bool runsAtOnce = true;
  /// Whether it needs nothing but the cores, or nothing but a copy of its data on the GPU.
  bool suitsCpu = false;
  bool suitsGpu = false;
  /// It has device or managed pointers, which a library may use at any time.
  bool isVisible = false;
  /// Whether it may run on a GPU other than the current one, and on another rank.
  bool mayTravel = false;
  bool mayLeaveRank = false;
  /// Only `describeForCutting` sets these two. Cutting the grid along this axis leaves each part
  /// the most compact data.
  int slowestAxis = 0;
  std::vector<spread::Flag> flags;

  // The rest is about host memory.

  ByteSet touched;
  ByteSet written;
  Staying effects;
  /// What is needed through each pointer.
  std::vector<ByteSet> inputs;
  /// Bytes that the kernel may leave alone, and that the host is therefore free to change.
  ByteSet loose;
  bool isDoubtful = false;
  bool hasPinnedData = false;
  /// As the cost model counts them, with those of device memory.
  int64_t bytes = 0;

  ByteSet windows;
  std::vector<Pointer> pointers;
  Reductions reductions;

  /// For the route of an ordinary launch.
  abi::Clauses clauses;
  std::deque<abi::Extent> allocations;
};

/// What the launch or the environment has fixed, as the CPU's share.
std::optional<double> fixedShareOf(const Description &what);

/// A stretch of time in which host memory that a launch has used stays what it is.
using Era = uint64_t;
inline constexpr Era noEra = 0;
Era newEra();

/// Throws what an ordinary launch would before it starts.
std::shared_ptr<const Description> describe(const abi::Clauses &clauses, const KernelCall &call,
                                            SiteRecord &site, Era era = noEra);

std::shared_ptr<const Description> describeForCutting(const abi::Clauses &clauses,
                                                      const KernelCall &call, SiteRecord &site);
/// For a launch that `describe` has refused: about what it was meant to touch.
std::shared_ptr<const Description> describeRefused(const abi::Clauses &clauses,
                                                   const KernelCall &call);

} // namespace memcuda::tasks
