// `exit` leaves every region, without running its destructor.
#include "runtime/launch/CudaStart.h"
#include "runtime/residency/Residence.h"
#include "runtime/residency/ThisThread.h"
#include "runtime/support/Process.h"
#include "runtime/tasks/Tasks.h"

#include <cstdlib>
#include <unistd.h>

namespace memcuda::residency {
namespace {

/// The stack above this is in use.
thread_local Address callerOfExit = allMemory.end;

void endResidency() {
  if (isForkedChild())
    return;
  Locked residence;
  // After a return from `main`, a `map` may have outlived its frame, which `exit` is now using.
  ByteRange dead = intersect(stackOfThisThread(), {0, callerOfExit});
  residence->end(residence->ledger.claims().select(
      dead, [](const Claim &claim) { return claim.keepingRegions == 0 && !claim.adopter; }));
}

/// `exit` destroys the calling thread's own objects before it does anything else. So does the end
/// of a thread, but by then that has left its statements.
struct ExitWatcher {
  ExitWatcher() = default;
  ~ExitWatcher() {
    tasks::endAtExit();
    if (thisThread.region || thisThread.stay || gettid() == getpid())
      endResidency();
  }
  ExitWatcher(const ExitWatcher &) = delete;
  ExitWatcher &operator=(const ExitWatcher &) = delete;
};

} // namespace

void watchThisThreadExit() { [[maybe_unused]] thread_local const ExitWatcher watcher; }

void copyBackAtExit() {
  watchThisThreadExit();
  // CUDA has started by now, so this runs before it shuts down.
  [[maybe_unused]] static const int registered = std::atexit(endResidency);
}

} // namespace memcuda::residency

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names.
extern "C" {

[[noreturn]] void __real_exit(int status);

[[noreturn]] void __wrap_exit(int status) {
  memcuda::tasks::endAtExit();
  memcuda::cudastart::finish();
  memcuda::residency::callerOfExit = memcuda::addressOf(__builtin_frame_address(0));
  __real_exit(status);
}
}
// NOLINTEND(bugprone-reserved-identifier)
