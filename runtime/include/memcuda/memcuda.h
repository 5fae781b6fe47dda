// The C++ names of memcuda. A program that only uses directives need not include this.
#pragma once

#include <stdexcept>

namespace memcuda {

/// Thrown by an annotated launch. The text has the launch's file and line, and the cause.
class Error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

} // namespace memcuda
