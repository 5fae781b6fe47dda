#include "runtime/sharing/Sharing.h"

#include "runtime/executor/Station.h"
#include "runtime/sharing/Lookout.h"
#include "runtime/support/Settings.h"

#include <thread>

namespace memcuda::sharing {
namespace {

int ordinalOf(const Station *gpu) { return gpu ? gpu->ordinal : -1; }

Contention contentionOn(const Station *gpu, bool mayLook) {
  if (Lookout *lookout = Lookout::get())
    return lookout->contention(ordinalOf(gpu), mayLook);
  return {.cores = static_cast<double>(settings().threads)};
}

} // namespace

Contention contention(const Station *gpu) { return contentionOn(gpu, /*mayLook=*/true); }

Contention lastContention(const Station *gpu) { return contentionOn(gpu, /*mayLook=*/false); }

unsigned threadAllowance() {
  Lookout *lookout = Lookout::get();
  return lookout ? lookout->threadAllowance() : unlimited;
}

void napUntil(const std::function<bool()> &isDone) {
  using Clock = std::chrono::steady_clock;
  if (threadAllowance() == unlimited)
    return;
  for (Clock::time_point start = Clock::now(); !isDone();)
    nap(Clock::now() - start);
}

void nap(std::chrono::nanoseconds waited) {
  using namespace std::chrono_literals;
  if (waited < 50us)
    std::this_thread::yield();
  else
    std::this_thread::sleep_for(std::clamp<std::chrono::nanoseconds>(waited / 16, 20us, 1ms));
}

Booking::Booking(const Station *gpu, const Demand &demand)
    : lookout(Lookout::get()), ordinal(ordinalOf(gpu)) {
  update(demand);
}

Booking::~Booking() {
  if (lookout)
    lookout->end(ordinal, claim, nanosecondsNow() - since, isBrief, /*goesOn=*/false);
}

void Booking::update(const Demand &demand) {
  if (!lookout)
    return;
  int64_t now = nanosecondsNow();
  if (since != 0)
    lookout->end(ordinal, claim, now - since, isBrief, /*goesOn=*/true);
  since = now;
  claim = Claim::of(demand, lookout->contention(ordinal, /*mayLook=*/false));
  isBrief = isBrief && demand.seconds() < longestBrief;
  lookout->begin(ordinal, claim, demand.seconds(), isBrief);
}

void noteKernel(const Station &gpu) {
  if (Lookout *lookout = Lookout::get())
    lookout->noteKernel(gpu.ordinal);
}

void identifyGpu(int ordinal, const GpuUuid &uuid) {
  if (Lookout *lookout = Lookout::get())
    lookout->identifyGpu(ordinal, uuid);
}

} // namespace memcuda::sharing
