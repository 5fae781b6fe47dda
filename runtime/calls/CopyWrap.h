// Wraps a call of the cudaMemcpy or cudaMemset families.
//
//   MEMCUDA_WRAP_COPY(cudaMemcpy, 4, 5, describeCopy, copy)
//
// wraps that name and its `Async` form, and their per-thread names. `describeCopy` makes a
// CopyRequest of the four arguments, and `copy` is the stand-in.
#pragma once

#include "runtime/calls/CopyRequest.h"
#include "runtime/calls/StandInInternal.h"

namespace memcuda::standin {

/// Rewrites the arguments of a call for other addresses.
class MovedArguments {
public:
  MovedArguments(const CopyRequest &request, int64_t toDistance, int64_t fromDistance)
      : request(request), toDistance(toDistance), fromDistance(fromDistance) {}

  template <typename Other> Other operator()(Other argument) const { return argument; }
  cudaMemcpyKind operator()(cudaMemcpyKind) const { return cudaMemcpyDefault; }
  void *operator()(void *to) const { return bytesAt(addressOf(to) + toDistance); }
  /// A variable is named by a pointer of this type too.
  const void *operator()(const void *from) const {
    bool isSource = request.from && from == request.from->memory.ptr;
    return isSource ? bytesAt(addressOf(from) + fromDistance) : from;
  }
  cudaPitchedPtr operator()(cudaPitchedPtr to) const {
    to.ptr = (*this)(to.ptr);
    return to;
  }
  const cudaMemcpy3DParms *operator()(const cudaMemcpy3DParms *original) {
    box = moved(*original);
    box.kind = cudaMemcpyDefault;
    return &box;
  }
  const cudaMemcpy3DPeerParms *operator()(const cudaMemcpy3DPeerParms *original) {
    return &(peerBox = moved(*original));
  }

private:
  template <typename Box> Box moved(Box result) const {
    result.dstPtr.ptr = bytesAt(addressOf(result.dstPtr.ptr) + toDistance);
    result.srcPtr.ptr = bytesAt(addressOf(result.srcPtr.ptr) + fromDistance);
    return result;
  }

  const CopyRequest &request;
  int64_t toDistance;
  int64_t fromDistance;
  cudaMemcpy3DParms box = {};
  cudaMemcpy3DPeerParms peerBox = {};
};

template <auto describe, auto standIn, bool perThread> struct CopyHandler;
template <typename... Parameters, CopyRequest (*describe)(Parameters...), auto standIn,
          bool perThread>
struct CopyHandler<describe, standIn, perThread> {
  static cudaError_t now(cudaError_t (*real)(Parameters...), Parameters... arguments) {
    return route(
        nullptr, [&](Parameters... passed) { return answer<standIn>(real, passed...); },
        arguments...);
  }

  static cudaError_t queued(cudaError_t (*real)(Parameters..., cudaStream_t),
                            Parameters... arguments, cudaStream_t stream) {
    return route(
        stream,
        [&](Parameters... passed) { return answer<inStream<standIn>>(real, passed..., stream); },
        arguments...);
  }

private:
  template <typename Call>
  static cudaError_t route(cudaStream_t stream, Call call, Parameters... arguments) {
    CopyRequest request = describe(arguments...);
    if (!stream)
      stream = perThread ? cudaStreamPerThread : cudaStreamLegacy;
    std::optional<cudaError_t> result =
        copyWhereDataIs(request, stream, [&](int64_t toDistance, int64_t fromDistance) {
          MovedArguments move(request, toDistance, fromDistance);
          return call(move(arguments)...);
        });
    return result ? *result : call(arguments...);
  }
};

} // namespace memcuda::standin

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names, not expressions.
#define MEMCUDA_WRAP_PLAIN_COPY(name, arity, asyncArity, describe, standIn)                        \
  MEMCUDA_WRAP(name, arity, (CopyHandler<describe, standIn, false>::now))                          \
  MEMCUDA_WRAP(name##Async, asyncArity, (CopyHandler<describe, standIn, false>::queued))

#define MEMCUDA_WRAP_COPY(name, arity, asyncArity, describe, standIn)                              \
  MEMCUDA_WRAP_PLAIN_COPY(name, arity, asyncArity, describe, standIn)                              \
  MEMCUDA_WRAP_SYMBOL(name, _ptds, arity, (CopyHandler<describe, standIn, true>::now))             \
  MEMCUDA_WRAP_SYMBOL(name##Async, _ptsz, asyncArity,                                              \
                      (CopyHandler<describe, standIn, true>::queued))
// NOLINTEND(bugprone-macro-parentheses)
