// With a real GPU the variables live there, and CPU kernels share one copy of them.
#pragma once

#include "runtime/devices/Gpu.h"

#include <mutex>

namespace memcuda {

class BorrowedVariables {
public:
  /// Fetches those that the kernel uses, in order with `stream`.
  BorrowedVariables(const Kernel &kernel, ProgramStream stream);

  /// Writes only the bytes that changed, since kernels in other streams may be writing the rest.
  void giveBack() const;

private:
  struct Written {
    const KernelVariable *variable;
    std::vector<std::byte> before;
  };

  ProgramStream stream;
  std::vector<Written> written;
  std::unique_lock<std::mutex> lock;
};

} // namespace memcuda
