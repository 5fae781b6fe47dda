#pragma once

#include <cstdint>

namespace memcuda {

enum class MemoryKind { Pageable, Pinned, Managed, Device };

/// The allocation or registration around an address. Pageable memory has no known ends.
struct MemoryRegion {
  MemoryKind kind = MemoryKind::Pageable;
  uintptr_t begin = 0;
  uintptr_t end = 0;
  /// Whose device memory it is, or -1 if that is not known.
  int gpu = -1;
};

} // namespace memcuda
