#pragma once

#include <stdexcept>

namespace memcuda {

/// Thrown by a directive. The text has its file and line, and the cause.
class Error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

} // namespace memcuda
