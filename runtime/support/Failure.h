#pragma once

#include <exception>

namespace memcuda {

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
