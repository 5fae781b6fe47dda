#include "runtime/support/Process.h"

#include <pthread.h>
#include <stdexcept>

namespace memcuda {
namespace {

bool isChild = false;

} // namespace

void refuseForkedChild() {
  [[maybe_unused]] static const int watching =
      pthread_atfork(nullptr, nullptr, [] { isChild = true; });
  if (isChild)
    throw std::runtime_error("this process was forked after its parent's first launch");
}

bool isForkedChild() { return isChild; }

} // namespace memcuda
