// Defines the functions that the linker's `--wrap` puts in place of CUDA's.
//
//   MEMCUDA_WRAP(cudaSetDevice, 1, answer<setDevice>)
//
// defines `__wrap_cudaSetDevice`, which has one parameter and returns
// `answer<setDevice>(__real_cudaSetDevice, device)`. Types come from the toolkit's declaration, so
// a wrong count or a stand-in with another signature does not compile. The build derives the
// linker's list of names from these definitions.
#pragma once

#include "runtime/calls/Hooks.h"
#include "runtime/calls/StandIn.h"

#include <cstddef>
#include <tuple>
#include <type_traits>

namespace memcuda::standin {

/// The usual handler: calls CUDA if there is a real GPU, and `standIn` if not. A stand-in only
/// returns its error; it becomes the thread's last error here.
template <auto standIn, typename... Parameters>
cudaError_t answer(cudaError_t (*real)(Parameters...),
                   std::type_identity_t<Parameters>... arguments) {
  static_assert(std::is_same_v<decltype(standIn), decltype(real)>,
                "a stand-in must have the signature of the call that it answers");
  if (hooks::usesCuda())
    return real(arguments...);
  cudaError_t error = standIn(arguments...);
  return error == cudaSuccess ? error : fail(error);
}

template <typename Function, size_t index> struct ParameterOf;
template <typename Result, typename... Parameters, size_t index>
struct ParameterOf<Result(Parameters...), index>
    : std::tuple_element<index, std::tuple<Parameters...>> {};

} // namespace memcuda::standin

#define MEMCUDA_WRAP(name, arity, handler) MEMCUDA_WRAP_SYMBOL(name, , arity, handler)

/// Also wraps the name that `--default-stream per-thread` gives a call that takes a stream.
#define MEMCUDA_WRAP_PTSZ(name, arity, handler)                                                    \
  MEMCUDA_WRAP(name, arity, handler) MEMCUDA_WRAP_SYMBOL(name, _ptsz, arity, handler)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names, not expressions.
#define MEMCUDA_WRAP_SYMBOL(name, suffix, arity, handler)                                          \
  extern "C" decltype(name) __real_##name##suffix, __wrap_##name##suffix;                          \
  extern "C" cudaError_t __wrap_##name##suffix(MEMCUDA_LIST_##arity(MEMCUDA_PARAMETER, name)) {    \
    return MEMCUDA_CALL(handler, __real_##name##suffix,                                            \
                        MEMCUDA_LIST_##arity(MEMCUDA_ARGUMENT, name));                             \
  }
#define MEMCUDA_CALL(handler, real, ...) handler(real __VA_OPT__(, ) __VA_ARGS__)
#define MEMCUDA_PARAMETER(name, index)                                                             \
  ::memcuda::standin::ParameterOf<decltype(name), index>::type argument##index
#define MEMCUDA_ARGUMENT(name, index) argument##index
// NOLINTEND(bugprone-macro-parentheses)

#define MEMCUDA_LIST_0(item, name)
#define MEMCUDA_LIST_1(item, name) item(name, 0)
#define MEMCUDA_LIST_2(item, name) MEMCUDA_LIST_1(item, name), item(name, 1)
#define MEMCUDA_LIST_3(item, name) MEMCUDA_LIST_2(item, name), item(name, 2)
#define MEMCUDA_LIST_4(item, name) MEMCUDA_LIST_3(item, name), item(name, 3)
#define MEMCUDA_LIST_5(item, name) MEMCUDA_LIST_4(item, name), item(name, 4)
#define MEMCUDA_LIST_6(item, name) MEMCUDA_LIST_5(item, name), item(name, 5)
#define MEMCUDA_LIST_7(item, name) MEMCUDA_LIST_6(item, name), item(name, 6)
#define MEMCUDA_LIST_8(item, name) MEMCUDA_LIST_7(item, name), item(name, 7)
#define MEMCUDA_LIST_9(item, name) MEMCUDA_LIST_8(item, name), item(name, 8)
