// A system call fails on a protected page instead of faulting. So the usual ways to read and write
// an array are judged here, and then run with no page protected.
#include "runtime/check/Check.h"
#include "runtime/check/HostEvents.h"
#include "runtime/check/Watch.h"

#include <cstdio>
#include <sys/types.h>

namespace memcuda::check {
namespace {

/// The call reads a constant buffer, and fills any other.
template <class Buffer, class Call>
[[gnu::noinline]] auto judged(Buffer *buffer, size_t bytes, Address caller, Call call) {
  ByteRange range = {addressOf(buffer), addressOf(buffer) + static_cast<Address>(std::min<size_t>(
                                                                bytes, INT64_MAX / 2))};
  if (!watch::hinders(range))
    return call();
  RuntimeAccess access;
  if constexpr (std::is_const_v<Buffer>)
    hostReads(range, caller);
  else
    hostOverwrites(range);
  return call();
}

} // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses): the linker chooses names.
#define MEMCUDA_WRAP_FILE_CALL(Result, name, parameters, arguments, bytes)                         \
  Result __real_##name parameters;                                                                 \
  [[gnu::weak]] Result __wrap_##name parameters {                                                  \
    if (!isRunning.load(std::memory_order_relaxed)) [[likely]]                                     \
      return __real_##name arguments;                                                              \
    return judged(buffer, bytes, addressOf(__builtin_return_address(0)),                           \
                  [=] { return __real_##name arguments; });                                        \
  }

/// One direction's calls. `member` is that of `std::istream` or `std::ostream`.
#define MEMCUDA_WRAP_DIRECTION(Buffer, verb, socketVerb, member)                                   \
  MEMCUDA_WRAP_FILE_CALL(ssize_t, verb, (int file, Buffer buffer, size_t size),                    \
                         (file, buffer, size), size)                                               \
  MEMCUDA_WRAP_FILE_CALL(ssize_t, p##verb, (int file, Buffer buffer, size_t size, off_t place),    \
                         (file, buffer, size, place), size)                                        \
  MEMCUDA_WRAP_FILE_CALL(ssize_t, p##verb##64,                                                     \
                         (int file, Buffer buffer, size_t size, off_t place),                      \
                         (file, buffer, size, place), size)                                        \
  MEMCUDA_WRAP_FILE_CALL(ssize_t, socketVerb, (int file, Buffer buffer, size_t size, int flags),   \
                         (file, buffer, size, flags), size)                                        \
  MEMCUDA_WRAP_FILE_CALL(size_t, f##verb, (Buffer buffer, size_t size, size_t count, FILE *file),  \
                         (buffer, size, count, file), (size * count))                              \
  MEMCUDA_WRAP_FILE_CALL(void *, member, (void *stream, Buffer buffer, size_t size),               \
                         (stream, buffer, size), size)

extern "C" {
MEMCUDA_WRAP_DIRECTION(void *, read, recv, _ZNSi4readEPcl)
MEMCUDA_WRAP_DIRECTION(const void *, write, send, _ZNSo5writeEPKcl)

// What _FORTIFY_SOURCE turns reads into.
MEMCUDA_WRAP_FILE_CALL(ssize_t, __read_chk, (int file, void *buffer, size_t size, size_t room),
                       (file, buffer, size, room), size)
MEMCUDA_WRAP_FILE_CALL(size_t, __fread_chk,
                       (void *buffer, size_t room, size_t size, size_t count, FILE *file),
                       (buffer, room, size, count, file), (size * count))
}
// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses)

} // namespace memcuda::check
