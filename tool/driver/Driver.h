// The `memcuda` command: nvcc's command line, with annotated launches rewritten.
#pragma once

#include "tool/driver/Options.h"

namespace memcuda {

llvm::Error drive(Options options, const Installation &installation);

} // namespace memcuda
