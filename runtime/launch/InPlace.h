// Lets the GPU work on host memory at its own addresses, for the length of one launch.
#pragma once

#include "runtime/executor/Station.h"
#include "runtime/launch/Analysis.h"
#include "runtime/residency/Residency.h"

namespace memcuda {

/// Whether a launch has registered the byte for its own use. Nothing else may rely on that.
bool isBrieflyPinned(Address address);

/// Launches take turns to have one. The kernel must have ended before it is destroyed.
class InPlace {
public:
  InPlace(Gpu &gpu, Analysis &analysis);
  ~InPlace();
  InPlace(const InPlace &) = delete;
  InPlace &operator=(const InPlace &) = delete;

  // Each takes some pointers out of the analysis, and returns false if their memory cannot be had.

  /// The sections, where the kernel reaches them through pointers that it loads, and the arguments
  /// whose addresses it stores.
  bool addWhatCannotMove(Counters &counters);
  /// The array that `blocks` span most widely.
  bool addWidestArray(const BlockSet &blocks, Counters &counters);

  /// After the kernel has ended.
  void finish();

private:
  bool add(std::vector<bool> pointers, Touched touched, const BlockSet &blocks, Counters &counters);
  void addCompanions(std::vector<bool> &pointers) const;
  bool pin(ByteRange range, bool isWritten);

  Gpu &gpu;
  Analysis &analysis;
  std::unique_lock<std::mutex> turn;
  std::vector<std::shared_ptr<void>> registrations;
  ByteSet pinned;
  std::vector<residency::HostWork> works;
};

} // namespace memcuda
