#include "runtime/devices/Kernel.h"

#include "runtime/support/Arithmetic.h"
#include "runtime/support/Text.h"

#include <cstring>
#include <stdexcept>

namespace memcuda {

Address KernelCall::pointerAt(uint32_t offset) const {
  Address value = 0;
  std::memcpy(&value, &arguments[offset], sizeof value);
  return value;
}

void KernelCall::movePointer(uint32_t offset, int64_t distance) {
  Address value = pointerAt(offset) + distance;
  std::memcpy(&arguments[offset], &value, sizeof value);
}

void runOnCpu(const KernelCall &call, const BlockSet &blocks) {
  struct alignas(64) Line {
    std::array<std::byte, 64> bytes;
  };
  std::vector<Line> shared(ceilDivide(call.shape.sharedBytes, sizeof(Line)));
  for (const BlockBox &box : blocks) {
    abi::CpuBlocks work = {call.shape.grid,
                           call.shape.block,
                           box.origin,
                           box.extent,
                           reinterpret_cast<std::byte *>(shared.data()),
                           call.exclusiveAtomics};
    call.kernel->onCpu(call.arguments.data(), &work);
  }
}

} // namespace memcuda

void memcuda_v1_kernel_failed(const char *what, const char *file, uint32_t line) {
  throw std::runtime_error("the kernel failed: " +
                           memcuda::obstacleText({what, {file ? file : "", file ? line : 0}}));
}
