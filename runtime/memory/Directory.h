// Which memories hold the current value of each byte range.
#pragma once

#include "runtime/memory/RangeMap.h"

#include <vector>

namespace memcuda {

/// The host is memory 0. There are at most 64.
using MemoryId = unsigned;
inline constexpr MemoryId hostMemory = 0;

/// A piece of work that produces bytes; in a plan, a step.
using WorkId = uint32_t;
inline constexpr WorkId noWork = UINT32_MAX;

/// Bytes that it has never heard of are in host memory alone.
class Directory {
public:
  struct State {
    uint64_t holders = 1U << hostMemory;
    /// The latest work that copies these bytes, and the latest that writes them.
    WorkId copiedBy = noWork;
    WorkId writtenBy = noWork;

    bool isIn(MemoryId memory) const { return (holders >> memory & 1) != 0; }
    bool operator==(const State &) const = default;
  };

  struct Entry {
    ByteRange range;
    State state;
  };

  /// The states of `bytes`, in address order, cut to them.
  std::vector<Entry> lookUp(const ByteSet &bytes) const;
  ByteSet missingFrom(MemoryId memory, const ByteSet &bytes) const;

  void recordCopy(const ByteSet &bytes, MemoryId to, WorkId work);
  /// Afterwards `memory` alone holds the bytes.
  void recordWrite(const ByteSet &bytes, MemoryId memory, WorkId work);

private:
  RangeMap<State> states;
};

} // namespace memcuda
