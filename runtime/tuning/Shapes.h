// The block shapes that give a launch the same threads. It is pure.
#pragma once

#include "runtime/footprint/BlockSet.h"

#include <functional>

namespace memcuda::tuning {

/// The same threads in blocks of `block`, which must divide them along each axis.
Shape reshaped(const Shape &shape, Dim3 block);

/// Those with whole warps that CUDA accepts. None if the compiler's proof does not cover the
/// launch.
std::vector<Dim3> allBlocksFor(const Shape &shape);

/// A few that are worth timing, after the launch's own. `residentBlocks` says how many blocks of
/// that many threads a multiprocessor holds: 0 if the kernel cannot have so many.
std::vector<Dim3> candidatesFor(const Shape &shape,
                                const std::function<int(uint32_t threads)> &residentBlocks);

} // namespace memcuda::tuning
