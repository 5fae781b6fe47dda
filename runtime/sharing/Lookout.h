// Keeps this process's notice on the board, and its view of everyone else, up to date.
#pragma once

#include "runtime/sharing/Board.h"
#include "runtime/sharing/Contention.h"
#include "runtime/sharing/Workload.h"
#include "runtime/support/SpinLock.h"

#include <mutex>

namespace memcuda::sharing {

/// Work that is long enough posts and reads for itself. The rest is left to a thread, which also
/// asks the operating system and NVML. It starts once the process has done some work, and sleeps
/// while there is none.
class Lookout {
public:
  /// Null if the board is off, and in a forked child.
  static Lookout *get();

  /// `ordinal` is negative for no GPU.
  Contention contention(int ordinal, bool mayLook);
  unsigned threadAllowance() const { return allowance.load(std::memory_order_relaxed); }

  /// `seconds` is what the work is expected to take.
  void begin(int ordinal, const Claim &claim, double seconds, bool isBrief);
  /// With `goesOn`, a `begin` follows at once.
  void end(int ordinal, const Claim &claim, int64_t nanoseconds, bool isBrief, bool goesOn);
  void noteKernel(int ordinal);
  void identifyGpu(int ordinal, const GpuUuid &uuid);

private:
  enum class Watch { Unstarted, Awake, Asleep };

  struct View {
    int64_t time = 0;
    double cores = 0;
    std::array<GpuShares, Workload::mostGpus> gpus = {};
    /// What the others use of this process's cores.
    double listedCores = 0;
  };

  Lookout();

  /// Null while there is none that can be used.
  Board *usableBoard(std::unique_lock<std::mutex> &boardLock);
  void post();
  void look();
  void keepWatch();
  void watch();
  void watchWhileActive();
  void askAboutGpus();

  const unsigned threads;
  std::atomic<unsigned> allowance;
  std::atomic<Watch> watching = Watch::Unstarted;
  std::atomic<unsigned> busyGpus = 0;

  /// Taken before `mutex`. It guards the next two.
  std::mutex boardMutex;
  std::unique_ptr<Board> board;
  int64_t nextOpening = 0;

  /// Guards the rest, and is never held during a system call.
  SpinLock mutex;
  Workload workload;
  /// What the workload does not know.
  Notice self;
  double secondsWorked = 0;
  View view;
  double unlistedCores = 0;
  std::array<double, Workload::mostGpus> unlistedKernels = {};
};

} // namespace memcuda::sharing
