// `exit` leaves every region, without running its destructor.
#include "runtime/residency/Residence.h"
#include "runtime/residency/ThisThread.h"
#include "runtime/support/Process.h"

#include <cstdlib>
#include <unistd.h>

namespace memcuda::residency {
namespace {

void endResidency() {
  if (isForkedChild())
    return;
  Locked residence;
  // A `map` may have outlived its frame, which `exit` itself is now using.
  residence->end(residence->ledger.claims().select(stackOfThisThread(), [](const Claim &claim) {
    return claim.keepingRegions == 0 && !claim.adopter;
  }));
}

/// `exit` destroys the calling thread's own objects before it does anything else. So does the end
/// of a thread, but by then that has left its statements.
struct ExitWatcher {
  ExitWatcher() = default;
  ~ExitWatcher() {
    if (thisThread.region || thisThread.stay || gettid() == getpid())
      endResidency();
  }
  ExitWatcher(const ExitWatcher &) = delete;
  ExitWatcher &operator=(const ExitWatcher &) = delete;
};

} // namespace

void copyBackAtExit() {
  [[maybe_unused]] thread_local const ExitWatcher watcher;
  // CUDA has started by now, so this runs before it shuts down.
  [[maybe_unused]] static const int registered = std::atexit(endResidency);
}

} // namespace memcuda::residency
