#pragma once

#include <sched.h>

namespace bench {

/// The cores that this process may run on.
inline int usableCores() {
  cpu_set_t cores;
  sched_getaffinity(0, sizeof cores, &cores);
  return CPU_COUNT(&cores);
}

} // namespace bench
