// This process's own claims on the machine, summed for its notice.
#pragma once

#include "runtime/sharing/Notice.h"

namespace memcuda::sharing {

/// Times are nanoseconds on the steady clock. It has no clock and no lock of its own.
class Workload {
public:
  /// GPUs with higher ordinals are not announced.
  static constexpr int mostGpus = std::tuple_size_v<decltype(Notice::gpus)>;

  /// `ordinal` is negative for work that needs no GPU.
  void begin(int ordinal, const Claim &claim);
  void end(int ordinal, const Claim &claim, int64_t nanoseconds, bool isBrief, int64_t now);
  /// Turns the brief work of the last period into its average. `busyGpus` has a bit for each GPU
  /// that was given a kernel which nobody waited for.
  void endPeriod(int64_t nanoseconds, unsigned busyGpus);

  /// Sets all that it knows: the cores wanted, the GPUs' shares by ordinal, and the life.
  void describe(Notice &notice, int64_t now) const;

private:
  struct Sum {
    double cores = 0;
    std::array<GpuShares, mostGpus> gpus = {};

    void add(int ordinal, const Claim &claim, double weight);
    void raiseTo(const Sum &other);
    bool isEmpty() const;
  };

  unsigned openClaims = 0;
  Sum open;
  /// A program that has just ended a launch is likely to begin another.
  Sum lingering;
  int64_t lingersUntil = 0;
  /// Weighted by nanoseconds.
  Sum briefSoFar;
  Sum briefAverage;
};

} // namespace memcuda::sharing
