// The route of blocks that run on the CPU.
#pragma once

#include "runtime/launch/Analysis.h"

namespace memcuda {

/// Earlier work in `stream` is complete. With `mayPad`, a kernel that would read past its memory
/// works on a padded copy.
void runBlocksOnCpu(const KernelCall &call, const Analysis &analysis, const BlockSet &blocks,
                    ProgramStream stream, bool mayPad);

} // namespace memcuda
