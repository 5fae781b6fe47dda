// `tasks` statements, as the rest of the runtime sees them. Each function is about the calling
// thread's, and does nothing outside one.
#pragma once

#include "runtime/launch/Clauses.h"
#include "runtime/residency/Outstanding.h"
#include "runtime/residency/ThisThread.h"
#include "runtime/support/Sites.h"

namespace memcuda::tasks {

/// A launch under `use_device` or in a capture is an ordinary one.
inline bool isCollecting() {
  const residency::ThisThread &thread = residency::thisThread;
  return thread.tasks && !thread.use && thread.captures == 0;
}

/// Needs `isCollecting`. The launch's errors wait for the end of the statement.
void collect(const abi::Clauses &clauses, KernelCall call, SiteRecord &site);

/// Waits for the tasks on a directive's sections, and gives their data back to the host.
void beforeDirective(const abi::RangeList &list);
/// For a copy or a fill that acts where the data is.
void beforeCopy(const ByteSet &from, const ByteSet &to);
/// For memory that the compiler has seen the program free.
void beforeDiscard(ByteRange bytes);
/// Waits for all tasks, before the program puts work of its own on the GPU.
void beforeGpuWork() noexcept;
/// `exit` leaves the statement.
void endAtExit() noexcept;

/// Null outside one.
const abi::RangeList *identityOfRegion();

} // namespace memcuda::tasks
