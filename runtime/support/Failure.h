#pragma once

#include <exception>

namespace memcuda {

/// Carries an exception through the runtime, which must not take it for its own: what a filter
/// threw, or an error that already names its place.
struct ProgramException {
  std::exception_ptr thrown;
};

/// Does `action`, and returns what it threw, if anything.
template <class Action> std::exception_ptr failureOf(Action action) {
  try {
    action();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

} // namespace memcuda
