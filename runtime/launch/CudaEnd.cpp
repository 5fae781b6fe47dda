#include "runtime/launch/CudaEnd.h"

#include "runtime/support/Process.h"

#include <atomic>
#include <chrono>
#include <cstdlib>

namespace memcuda::cudaend {
namespace {

using namespace std::chrono_literals;

std::atomic<bool> exiting = false;
std::atomic<unsigned> uses = 0;
constinit thread_local bool runsExit = false;
constinit thread_local bool lockedOut = false;
constinit thread_local unsigned depth = 0;

void awaitLaunches() {
  if (isForkedChild())
    return;
  runsExit = true;
  exiting = true;
  // A kernel that never ends must not keep the process alive.
  auto deadline = std::chrono::steady_clock::now() + 2s;
  while (uses > 0 && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(100us);
}

} // namespace

void watchForExit() { std::atexit(awaitLaunches); }

bool isLockedOut() { return lockedOut; }

bool isExiting() { return exiting; }

Use::Use() {
  if (depth++ > 0)
    return;
  ++uses;
  lockedOut = exiting && !runsExit;
  if (lockedOut)
    --uses;
}

Use::~Use() {
  if (--depth == 0 && !lockedOut)
    --uses;
}

} // namespace memcuda::cudaend
