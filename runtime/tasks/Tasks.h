// `tasks` statements, as the rest of the runtime sees them. Each function is about the calling
// thread's, and does nothing outside one.
#pragma once

#include "runtime/launch/Clauses.h"
#include "runtime/residency/Outstanding.h"
#include "runtime/residency/ThisThread.h"
#include "runtime/support/Sites.h"

namespace memcuda::tasks {

/// A launch under `use_device`, in a capture or in a pipeline's stage is an ordinary one.
bool isCollecting();

/// While one exists, `region` takes the place of this thread's own. It may be null.
class Occupation {
public:
  /// The earlier region gives all its data back first.
  explicit Occupation(Region *region);
  /// There is none meanwhile, and the earlier one is left as it is.
  struct Aside {};
  explicit Occupation(Aside);
  ~Occupation();
  Occupation(const Occupation &) = delete;
  Occupation &operator=(const Occupation &) = delete;

private:
  Region *const outer = residency::thisThread.tasks;
  Region *const region = nullptr;
};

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
/// The same, and gives their data back, before a launch that is none of them.
void beforeOtherWork();
/// `exit` leaves the statement.
void endAtExit() noexcept;

/// Null outside one.
const abi::RangeList *identityOfRegion();

} // namespace memcuda::tasks
