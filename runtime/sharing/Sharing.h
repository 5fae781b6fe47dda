// What this process tells the user's other programs about its work, and what it learns about theirs
// and about the rest of the machine. Nothing here fails: what cannot be found out counts as idle.
#pragma once

#include "runtime/sharing/Claim.h"
#include "runtime/sharing/Contention.h"

#include <chrono>
#include <functional>

namespace memcuda {
struct Station;
} // namespace memcuda

namespace memcuda::sharing {

/// As of now. The GPU's figures are 1 if `gpu` is null. At most once a millisecond it reads the
/// board, which takes a few system calls.
Contention contention(const Station *gpu);
/// As of the last look, with no system call.
Contention lastContention(const Station *gpu);

/// How many threads should be at work at once, as of the last look. It is one atomic load.
unsigned threadAllowance();
constexpr unsigned unlimited = ~0U;

/// A pause between two polls that leaves the core to others, after `waited` without progress.
void nap(std::chrono::nanoseconds waited);
/// CUDA waits by spinning. While cores are short, this does the waiting first. Otherwise it
/// returns.
void napUntil(const std::function<bool()> &isDone);

/// Seconds. Posting on the board and reading it take about a hundredth of this.
constexpr double longestBrief = 2e-3;

/// Announces work for as long as it exists. Brief work makes no system call, and is announced as an
/// average. Any number may exist, on any threads.
class Booking {
public:
  /// `gpu` may be null if the work needs none.
  Booking(const Station *gpu, const Demand &demand);
  ~Booking();
  Booking(const Booking &) = delete;
  Booking &operator=(const Booking &) = delete;

  /// What is left of the work now needs this.
  void update(const Demand &demand);

private:
  /// Null if the board is off.
  class Lookout *lookout;
  int ordinal;
  Claim claim;
  int64_t since = 0;
  bool isBrief = true;
};

/// For a kernel that outlasts its statement. It only sets a bit.
void noteKernel(const Station &gpu);

/// Says which of the machine's GPUs has this ordinal in this process.
void identifyGpu(int ordinal, const GpuUuid &uuid);

} // namespace memcuda::sharing
