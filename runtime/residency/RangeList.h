// What one execution of a residency directive said.
#pragma once

#include "runtime/footprint/ByteSet.h"

#include <memcuda/residency.h>

#include <vector>

namespace memcuda::abi {
inline namespace v1 {

struct RangeList {
  struct Named {
    Role role;
    const char *text;
    /// The section's pointer, which need not lie in `bytes`.
    Address base;
    ByteRange bytes;
    /// In `use_device`: from host to device addresses.
    int64_t distance = 0;
    /// For `update`: nothing says which memory it means, if that is a task's.
    bool isOpenEnded = false;
    /// What it names instead of `bytes`, if that is not host memory.
    ByteRange elsewhere;
  };

  /// A container that a stage may resize, as it is before the stage.
  struct Resizable {
    Owner container;
    ByteRange elements;
    ByteRange capacity;
    /// The statement itself may change it, with or without a section.
    bool isEvident;
  };

  ByteSet bytesWith(Role role) const;

  Site site;
  std::vector<Named> ranges;
  /// For `stage`: the buffers whose copies its statement can work on.
  std::vector<size_t> followed;
  std::vector<Resizable> resizables;
  Afterwards afterwards = Afterwards::HostMayRead;
  /// For `use_device`: the memory that it gives addresses in.
  unsigned gpu = 0;
  /// The statement of the same kind that it lies in, on this thread.
  const RangeList *outer = nullptr;
  /// How many exceptions were in flight when its statement began.
  int exceptions = 0;
};

} // namespace v1
} // namespace memcuda::abi
