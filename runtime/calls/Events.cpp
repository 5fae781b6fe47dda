// Events. Recording one finishes all earlier work, so an event is complete as soon as it is
// recorded, and waiting for it takes no time.
#include "runtime/calls/Handles.h"

#include <chrono>

namespace memcuda::standin {
namespace {

using Clock = std::chrono::steady_clock;

struct Event {
  int device = currentDevice();
  bool timed = true;
  /// Empty until a timed event is recorded.
  std::optional<Clock::time_point> time;
};

auto &events() { return processWide<Handles<cudaEvent_t, Event>>(); }

cudaError_t createWithFlags(cudaEvent_t *event, unsigned flags) {
  bool timed = (flags & cudaEventDisableTiming) == 0;
  if (!hasOnly(flags, cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess) ||
      (timed && (flags & cudaEventInterprocess) != 0))
    return cudaErrorInvalidValue;
  return events().create(event, {.timed = timed});
}

cudaError_t create(cudaEvent_t *event) { return createWithFlags(event, cudaEventDefault); }

cudaError_t destroy(cudaEvent_t event) { return events().destroy(event); }

cudaError_t record(cudaEvent_t handle) {
  if (cudaError_t error = finishWork())
    return error;
  return events().update(handle, [](Event &event) {
    if (event.timed)
      event.time = Clock::now();
  });
}

cudaError_t recordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  return hasOnly(flags, cudaEventRecordExternal) ? inStream<record>(event, stream)
                                                 : cudaErrorInvalidValue;
}

cudaError_t synchronize(cudaEvent_t event) {
  return events().find(event) ? finishWork() : cudaErrorInvalidResourceHandle;
}

cudaError_t makeStreamWait(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  if (!hasOnly(flags, cudaEventWaitExternal))
    return cudaErrorInvalidValue;
  return isStream(stream) && events().find(event) ? cudaSuccess : cudaErrorInvalidResourceHandle;
}

cudaError_t getElapsedTime(float *milliseconds, cudaEvent_t startHandle, cudaEvent_t endHandle) {
  std::optional<Event> start = events().find(startHandle);
  std::optional<Event> end = events().find(endHandle);
  if (!start || !end || !start->time || !end->time)
    return cudaErrorInvalidResourceHandle;
  return deliver(milliseconds,
                 std::chrono::duration<float, std::milli>(*end->time - *start->time).count());
}

} // namespace

void destroyEventsOn(int device) { events().destroyAllOn(device); }

MEMCUDA_WRAP(cudaEventCreate, 1, answer<create>)
MEMCUDA_WRAP(cudaEventCreateWithFlags, 2, answer<createWithFlags>)
MEMCUDA_WRAP(cudaEventDestroy, 1, answer<destroy>)
MEMCUDA_WRAP_PTSZ(cudaEventRecord, 2, answer<inStream<record>>)
MEMCUDA_WRAP_PTSZ(cudaEventRecordWithFlags, 3, answer<recordWithFlags>)
MEMCUDA_WRAP(cudaEventSynchronize, 1, answer<synchronize>)
MEMCUDA_WRAP(cudaEventQuery, 1, answer<synchronize>)
MEMCUDA_WRAP_PTSZ(cudaStreamWaitEvent, 3, answer<makeStreamWait>)
MEMCUDA_WRAP(cudaEventElapsedTime, 3, answer<getElapsedTime>)

} // namespace memcuda::standin
