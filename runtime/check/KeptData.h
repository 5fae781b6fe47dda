// The checker's picture of kept data.
//
// Under the check the host always has the current values. This records what it would have if the
// data stayed on a GPU for as long as the directives allow, which is the same on every machine.
#pragma once

#include "runtime/check/Program.h"
#include "runtime/check/Shadow.h"
#include "runtime/check/Watch.h"
#include "runtime/residency/RangeList.h"

#include <functional>
#include <thread>

namespace memcuda::check {

class KeptData {
public:
  const ByteSet &all() const { return kept; }

  /// `bytes` is the part of the section that is really kept. `region` is null for `map`.
  void add(const abi::Site &site, const abi::RangeList::Named &section, const ByteSet &bytes,
           const abi::RangeList *region);
  void endRegion(const abi::RangeList &region);
  void endMap(ByteSet bytes);
  /// Ends every directive's hold on `bytes`.
  void forget(const ByteSet &bytes);

  ByteSet keptBy(const abi::RangeList &region) const;
  /// Those that the GPU has a copy of, and that the host has changed since.
  ByteSet changedByHost(const ByteSet &bytes) const;
  /// Those that the GPU has written, and that the host has neither fetched nor overwritten.
  ByteSet stale(const ByteSet &bytes) const;
  /// Those that the GPU has written since they last came back.
  ByteSet dueHome(const ByteSet &bytes) const { return bytes & due; }
  ByteSet onGpu(const ByteSet &bytes) const { return bytes & shadowed; }

  /// The GPU has a copy of `bytes`, with the values that the host has now.
  void shareWithGpu(const ByteSet &bytes);
  /// `writer` is its place and name.
  void gpuWrote(const std::string &writer, const ByteSet &written);
  /// The host no longer lacks anything there.
  void settle(const ByteSet &bytes);
  /// The host may read them again, though a copy back would still cover them.
  void stopWatching(const ByteSet &bytes);
  /// The host may have stored the values that they already had, unseen.
  void doubt(const ByteSet &bytes) { doubtful |= bytes & due; }
  ByteSet surelyStale(const ByteSet &bytes) const { return stale(bytes - doubtful); }

  // The findings. Each is about the first of `bytes`, which may be empty.

  /// `what` continues the sentence after the array's name, and `subject` begins it.
  void reportMissingUpdateDevice(const std::string &culprit, const std::string &subject,
                                 const ByteSet &bytes, const std::string &what = {}) const;
  /// `describeUse` says what happens to them, and is not called again for the same `code`. The rest
  /// of what the same writer left in that array is no longer watched.
  void reportMissingUpdateHost(const ByteSet &bytes, Address code,
                               const std::function<std::string()> &describeUse);
  void reportChangedUnderTasks(const abi::Site &tasks, const ByteSet &bytes) const;
  /// They are then forgotten.
  void reportFreed(const ByteSet &bytes, const std::string &how);
  /// Looks for what has gone unnoticed: pages among `bytes` that are no longer mapped, and arrays
  /// of this thread's whose functions have returned.
  void reportVanished(const ByteSet &bytes, const std::string &when);

  /// "bytes 0 to 3 of 'u' (kept at file:line)".
  std::string describe(ByteRange range) const;
  watch::Request watchRequest() const;

private:
  struct Keep {
    abi::Site site;
    const char *text;
    Address base;
    ByteSet bytes;
    const abi::RangeList *region;
    bool wasMapped;
    /// The pages that may be protected, and those of them that have other uses.
    ByteSet pages;
    ByteSet sharedPages;
    /// For a `map` of a local array.
    std::optional<Frame> frame;
    std::thread::id thread;

    std::string name() const;
  };

  const Keep *keepAround(Address byte) const;
  void dropEmptyKeeps();
  ByteSet allStale() const;

  /// In the order of their directives.
  std::vector<Keep> keeps;
  ByteSet kept;
  ByteSet shadowed;
  Shadow shadow;
  ByteSet untouchedScratch;
  ByteSet due;
  ByteSet doubtful;
  /// By writer. The sets are disjoint.
  std::map<std::string, ByteSet> staleBytes;
};

} // namespace memcuda::check
