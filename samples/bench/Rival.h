// A program that launches one sample over and over, in a process of its own.
#pragma once

#include "samples/bench/Measurements.h"

#include <chrono>
#include <optional>
#include <sys/types.h>

namespace bench {

class Rival {
public:
  using Clock = std::chrono::steady_clock;

  /// It launches from the moment that it is told until `end`, and what falls after `begin` counts.
  struct Turn {
    Clock::time_point begin;
    Clock::time_point end;
    /// Otherwise `auto` chooses.
    bool isGpuOnly = false;
  };

  struct Score {
    /// A launch that is partly inside the turn counts in part.
    double launchesPerSecond = 0;
    /// Before `begin` too: the CPU's share of the blocks, and the cores that were busy.
    double cpuShare = 0;
    double cores = 0;
  };

  /// `board` is its MEMCUDA_BOARD. The caller must have used neither CUDA nor memcuda.
  Rival(const Sample &sample, Memory memory, double scale, const std::string &board);
  ~Rival();
  Rival(const Rival &) = delete;
  Rival &operator=(const Rival &) = delete;

  // Each turn takes these four calls, which throw if the process has failed.

  /// Until it has its data, and has checked the last turn's results.
  void awaitReady() const;
  void start(const Turn &turn) const;
  Score awaitScore() const;
  /// Checking uses all the cores, so it must wait until the other programs have ended their turns.
  void startChecking() const;

private:
  pid_t process = 0;
  int socket = -1;
};

} // namespace bench
