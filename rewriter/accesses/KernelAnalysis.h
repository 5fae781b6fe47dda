// From a kernel's IR to its table.
#pragma once

#include "rewriter/accesses/DeviceModule.h"
#include "runtime/abi/KernelTable.h"

namespace memcuda {

/// `module` has been through prepareDeviceModule. The table's symbol is Clang's, and it says
/// nothing yet about the CPU version.
abi::KernelTable analyseKernel(const DeviceModule &module, const DeviceKernel &kernel);

} // namespace memcuda
