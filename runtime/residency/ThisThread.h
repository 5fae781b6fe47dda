// The residency statements that the calling thread is inside.
#pragma once

#include "runtime/residency/RangeList.h"

#include <memcuda/unasked.h>

#include <array>
#include <stdexcept>
#include <utility>

namespace memcuda::abi {
inline namespace v1 {

/// Only its own thread uses it.
struct StayState {
  /// Called when the GPU may have got newer data than the host.
  void forgetAnnouncements() {
    readable = writable = {};
    fetches = 0;
  }

  Site site;
  int exceptions = 0;
  /// The one that owns the data: this, or the one that this lies in.
  StayState *owner = nullptr;
  /// The stack objects that this one named.
  ByteSet named;

  // The rest matters in an owner.

  ByteSet stackAllowed;
  /// The ThisThread of the statement, if it is one of the program's.
  const void *thread = nullptr;
  /// It may have lost some of these to other threads.
  ByteSet adopted;
  /// How many launches in a row have only worked on new data.
  unsigned launchesWithoutReuse = 0;
  /// The site of the last launch that was free to use the CPU, and what such launches have touched
  /// without adopting it.
  const void *lastSite = nullptr;
  ByteSet passed;
  /// About what the survivors of filters have touched since the last pause.
  int64_t survivingBytes = 0;
  /// How many `tasks` statements have begun in it.
  unsigned regions = 0;
  /// Ranges that the host may use without more ado, and how often it has had to wait.
  std::array<ByteRange, 4> readable;
  std::array<ByteRange, 4> writable;
  unsigned fetches = 0;
};

} // namespace v1
} // namespace memcuda::abi

namespace memcuda::tasks {
class Region;
}

namespace memcuda::residency {

struct ThisThread {
  /// The owner of the open Stay. Null in a Pause.
  abi::StayState *stay;
  /// The innermost `data` and `use_device`.
  const abi::RangeList *region;
  const abi::RangeList *use;
  tasks::Region *tasks;
  /// How many `tasks` statements have begun since the last `data` or `map`.
  unsigned regionsOnKeptData;
  /// Hints for the next launch.
  bool endsStay;
  bool endsRegion;
  /// How many graph captures it has begun and not ended.
  int captures;
  bool isInPerBlockCode;
};

inline constinit thread_local ThisThread thisThread = {};

/// While one exists, this thread's launches leave their data to `stay`, which may be null.
class UsingStay {
public:
  explicit UsingStay(abi::StayState *stay) : outer(std::exchange(thisThread.stay, stay)) {}
  ~UsingStay() { thisThread.stay = outer; }
  UsingStay(const UsingStay &) = delete;
  UsingStay &operator=(const UsingStay &) = delete;

private:
  abi::StayState *outer;
};

/// While a filter or a per-block section is evaluated. The functions that it calls may announce
/// their reads or hand over their copies, which would wait for a lock that the launch holds. What
/// they read was fetched before it, so they run as plain host code.
class PerBlockCode {
public:
  PerBlockCode() = default;
  ~PerBlockCode() { thisThread.isInPerBlockCode = wasInside; }
  PerBlockCode(const PerBlockCode &) = delete;
  PerBlockCode &operator=(const PerBlockCode &) = delete;

private:
  UsingStay noStay{nullptr};
  bool wasInside = std::exchange(thisThread.isInPerBlockCode, true);
};

/// A directive there could wait for the same lock.
inline void refusePerBlockCode() {
  if (thisThread.isInPerBlockCode)
    throw std::runtime_error("a filter or a section of one block cannot use a directive");
}

ByteRange stackOfThisThread();

/// Those of a launch's bytes that the open Stay may adopt.
ByteSet adoptable(const abi::StayState &stay, const ByteSet &bytes);

/// Those of `bytes` that `stay` has adopted go home, and are no longer its own even if that fails.
void giveBack(abi::StayState &stay, const ByteSet &bytes);

/// The bytes that the end of this thread's innermost region will copy back.
ByteSet copiedBackByRegion(const abi::RangeList &region);

/// Sees to it that `exit` copies kept data back before any handler or destructor can look at it.
void copyBackAtExit();
/// The part of that which each thread needs, and which may come before CUDA has started.
void watchThisThreadExit();

} // namespace memcuda::residency
