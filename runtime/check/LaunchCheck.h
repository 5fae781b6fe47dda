// One launch under MEMCUDA_CHECK.
#pragma once

#include "runtime/check/KeptData.h"
#include "runtime/check/Promises.h"

namespace memcuda::check {

class LaunchCheck {
public:
  LaunchCheck(KeptData &data, const Launch &launch);

  /// If not, `run` leaves the KeptData alone.
  bool reachesKeptData() const { return !kept.empty(); }
  void run();

private:
  bool hasPromises() const { return !promises.clauses.empty() || promises.dependOnData(); }
  std::string obstacleToChecking() const;
  // Both return the kept bytes that were written.
  ByteSet runChecked();
  ByteSet runAsUsual();

  KeptData &data;
  const Launch &launch;
  std::string culprit;
  Promises promises;
  /// With the sections that are there for loaded pointers.
  Touched touched;
  /// Whether it may touch more than that.
  bool isOpenEnded = false;
  bool mustWait = false;

  // Among the bytes that it may touch:
  ByteSet kept;
  /// The host has changed these without an update.
  ByteSet outdated;
  /// The runtime still keeps these, though they were freed.
  ByteSet abandoned;
};

} // namespace memcuda::check
