// Streams. Work is done at once, so a stream only remembers how it was created.
#include "runtime/calls/Handles.h"
#include "runtime/residency/Residency.h"
#include "runtime/support/Failure.h"

#include <algorithm>
#include <atomic>
#include <map>

namespace memcuda::standin {
namespace {

constexpr int leastPriority = 0;
constexpr int greatestPriority = -5;

struct Stream {
  int device = currentDevice();
  unsigned flags = cudaStreamDefault;
  int priority = leastPriority;
  unsigned long long id = 0;
  std::map<cudaStreamAttrID, cudaStreamAttrValue> attributes;
};

auto &streams() { return processWide<Handles<cudaStream_t, Stream>>(); }

unsigned long long freshId() {
  static std::atomic<unsigned long long> last = 0;
  return ++last;
}

bool isDefault(cudaStream_t stream) {
  return !stream || stream == cudaStreamLegacy || stream == cudaStreamPerThread;
}

std::optional<Stream> find(cudaStream_t stream) {
  if (!isDefault(stream))
    return streams().find(stream);
  thread_local const unsigned long long perThreadId = freshId();
  return Stream{.id = stream == cudaStreamPerThread ? perThreadId : 0};
}

cudaError_t createWithPriority(cudaStream_t *stream, unsigned flags, int priority) {
  if (!hasOnly(flags, cudaStreamNonBlocking))
    return cudaErrorInvalidValue;
  return streams().create(stream,
                          {.flags = flags,
                           .priority = std::clamp(priority, greatestPriority, leastPriority),
                           .id = freshId()});
}

cudaError_t createWithFlags(cudaStream_t *stream, unsigned flags) {
  return createWithPriority(stream, flags, leastPriority);
}

cudaError_t create(cudaStream_t *stream) { return createWithFlags(stream, cudaStreamDefault); }

cudaError_t destroy(cudaStream_t stream) { return streams().destroy(stream); }

template <auto member, typename Value> cudaError_t get(cudaStream_t handle, Value *result) {
  std::optional<Stream> stream = find(handle);
  return stream ? deliver(result, *stream.*member) : cudaErrorInvalidResourceHandle;
}

[[maybe_unused]] constexpr auto getDevice = get<&Stream::device, int>;
constexpr auto getFlags = get<&Stream::flags, unsigned>;
constexpr auto getPriority = get<&Stream::priority, int>;
constexpr auto getId = get<&Stream::id, unsigned long long>;

cudaError_t getPriorityRange(int *least, int *greatest) {
  if (least)
    *least = leastPriority;
  if (greatest)
    *greatest = greatestPriority;
  return cudaSuccess;
}

/// Attributes are hints. A default stream accepts them without keeping them.
cudaError_t setAttribute(cudaStream_t handle, cudaStreamAttrID attribute,
                         const cudaStreamAttrValue *value) {
  if (!value)
    return cudaErrorInvalidValue;
  if (isDefault(handle))
    return cudaSuccess;
  return streams().update(handle, [&](Stream &stream) { stream.attributes[attribute] = *value; });
}

cudaError_t getAttribute(cudaStream_t handle, cudaStreamAttrID attribute,
                         cudaStreamAttrValue *value) {
  std::optional<Stream> stream = find(handle);
  return stream ? deliver(value, stream->attributes[attribute]) : cudaErrorInvalidResourceHandle;
}

constexpr auto synchronize = inStream<finishWork>;

cudaError_t launchHostFunction(cudaStream_t stream, cudaHostFn_t function, void *data) {
  if (!function)
    return cudaErrorInvalidValue;
  if (cudaError_t error = synchronize(stream))
    return error;
  function(data);
  return cudaSuccess;
}

/// Unlike a host function, a callback also runs after a failure, and is told of it.
cudaError_t addCallback(cudaStream_t stream, cudaStreamCallback_t callback, void *data,
                        unsigned flags) {
  if (!callback || flags != 0)
    return cudaErrorInvalidValue;
  if (!isStream(stream))
    return cudaErrorInvalidResourceHandle;
  cudaError_t status = finishWork();
  callback(stream, status, data);
  return status;
}

/// No stream is ever capturing. The details that follow the status differ between toolkits, and are
/// set only during a capture.
template <typename... Details>
cudaError_t getCaptureStatus(cudaStream_t stream, cudaStreamCaptureStatus *status, Details...) {
  return isStream(stream) ? deliver(status, cudaStreamCaptureStatusNone)
                          : cudaErrorInvalidResourceHandle;
}

constexpr decltype(&cudaStreamIsCapturing) isCapturing = getCaptureStatus;
constexpr decltype(&cudaStreamGetCaptureInfo) getCaptureInfo = getCaptureStatus;

cudaError_t exchangeCaptureMode(cudaStreamCaptureMode *mode) {
  thread_local cudaStreamCaptureMode current = cudaStreamCaptureModeGlobal;
  if (!mode)
    return cudaErrorInvalidValue;
  std::swap(*mode, current);
  return cudaSuccess;
}

template <auto standIn, typename... Priority>
cudaError_t watchingFlags(cudaError_t (*real)(cudaStream_t *, unsigned, Priority...),
                          cudaStream_t *stream, unsigned flags,
                          std::type_identity_t<Priority>... priority) {
  if ((flags & cudaStreamNonBlocking) != 0 && failureOf(residency::noteNonBlockingStream))
    return fail(cudaErrorLaunchFailure);
  return answer<standIn>(real, stream, flags, priority...);
}

template <auto standIn, typename... Parameters>
cudaError_t watchingHostWork(cudaError_t (*real)(Parameters...),
                             std::type_identity_t<Parameters>... arguments) {
  residency::noteHostFunction();
  return answer<standIn>(real, arguments...);
}

} // namespace

bool isStream(cudaStream_t stream) { return isDefault(stream) || streams().find(stream); }

void destroyStreamsOn(int device) { streams().destroyAllOn(device); }

MEMCUDA_WRAP(cudaStreamCreate, 1, answer<create>)
MEMCUDA_WRAP(cudaStreamCreateWithFlags, 2, watchingFlags<createWithFlags>)
MEMCUDA_WRAP(cudaStreamCreateWithPriority, 3, watchingFlags<createWithPriority>)
MEMCUDA_WRAP(cudaStreamDestroy, 1, answer<destroy>)
MEMCUDA_WRAP(cudaDeviceGetStreamPriorityRange, 2, answer<getPriorityRange>)
MEMCUDA_WRAP_PTSZ(cudaStreamGetFlags, 2, answer<getFlags>)
MEMCUDA_WRAP_PTSZ(cudaStreamGetPriority, 2, answer<getPriority>)
MEMCUDA_WRAP_PTSZ(cudaStreamGetId, 2, answer<getId>)
MEMCUDA_WRAP_PTSZ(cudaStreamSetAttribute, 3, answer<setAttribute>)
MEMCUDA_WRAP_PTSZ(cudaStreamGetAttribute, 3, answer<getAttribute>)
MEMCUDA_WRAP_PTSZ(cudaStreamSynchronize, 1, answer<synchronize>)
MEMCUDA_WRAP_PTSZ(cudaStreamQuery, 1, answer<synchronize>)
MEMCUDA_WRAP_PTSZ(cudaLaunchHostFunc, 3, watchingHostWork<launchHostFunction>)
MEMCUDA_WRAP_PTSZ(cudaStreamAddCallback, 4, watchingHostWork<addCallback>)
MEMCUDA_WRAP_PTSZ(cudaStreamIsCapturing, 2, answer<isCapturing>)
MEMCUDA_WRAP(cudaThreadExchangeStreamCaptureMode, 1, answer<exchangeCaptureMode>)
#if CUDART_VERSION >= 12080
MEMCUDA_WRAP_PTSZ(cudaStreamGetDevice, 2, answer<getDevice>)
#endif
#if CUDART_VERSION >= 13000
MEMCUDA_WRAP_PTSZ(cudaStreamGetCaptureInfo, 7, answer<getCaptureInfo>)
#else
MEMCUDA_WRAP_PTSZ(cudaStreamGetCaptureInfo, 6, answer<getCaptureInfo>)
#endif

} // namespace memcuda::standin
