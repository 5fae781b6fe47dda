// Where one site's time went, for MEMCUDA_STATS.
#pragma once

#include "runtime/devices/Stopwatch.h"
#include "runtime/footprint/ByteSet.h"
#include "runtime/trace/Activity.h"

#include <mutex>
#include <string>

namespace memcuda::trace {

/// In seconds. Threads' times are summed, and devices overlap, so the parts may exceed the total.
struct Times {
  double total = 0;
  double planning = 0;
  double setUp = 0;
  double staging = 0;
  double toGpu = 0;
  double kernels = 0;
  double fromGpu = 0;
  double cpuBlocks = 0;
  double filter = 0;
  double waiting = 0;
};

struct Measured {
  Times times;
  /// How many launches took each Route.
  std::array<uint64_t, routeNames.size()> routes = {};
  uint64_t stagedBytes = 0;
  uint64_t evictedBytes = 0;
  /// Launches that moved much, and whose grid could not be cut.
  uint64_t wholeLaunches = 0;
  std::string whyWhole;
};

/// Any thread may call it.
///
/// Timing a step on a real GPU takes several CUDA calls. So a statement is timed there only when
/// the site has run long enough to hide that, and the others are estimated from steps of about the
/// same size.
class Measures {
public:
  /// Nanoseconds that timing one step is taken to cost.
  static constexpr int64_t timingCost = 8000;

  struct Turn {
    /// From 1.
    uint64_t number = 0;
    bool isTimed = false;
  };

  Turn beginStatement();
  void endStatement(Turn turn, int64_t nanoseconds, Routes routes);
  void addHostWork(Activity activity, int64_t nanoseconds, uint64_t amount);
  /// Returns whether to time it.
  bool addGpuStep(Turn turn, Activity activity, uint64_t amount);
  /// Time in which several steps of one activity were under way counts once.
  void addGpuTime(Activity activity, uint64_t amount, Period period);
  void addWholeLaunch(const std::string &why);
  /// What another rank has spent on the site's work.
  void addOtherRank(const Times &times);

  Measured summary() const;

private:
  struct SizeClass {
    uint64_t amount = 0;
    uint64_t timedAmount = 0;
    int64_t nanoseconds = 0;
    uint64_t firstTurn = 0;

    double estimate(uint64_t some) const;
  };

  struct Engine {
    std::array<SizeClass, 32> classes;
    /// The latest moments at which it was busy.
    ByteSet busy;

    SizeClass &classOf(uint64_t amount);
    double seconds() const;
  };

  Engine &engineOf(Activity activity);
  void earn(double nanoseconds);

  mutable std::mutex mutex;
  uint64_t statements = 0;
  /// Nanoseconds that may be spent on timing.
  double credit = 0;
  int64_t total = 0;
  std::array<int64_t, activityCount> onHost = {};
  /// In the order of their activities.
  std::array<Engine, 4> engines;
  Measured counted;
  std::vector<Times> ofOtherRanks;
};

} // namespace memcuda::trace
