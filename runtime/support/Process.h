#pragma once

namespace memcuda {

/// Throws in a child that was forked after the first call. It has none of the runtime's threads,
/// and CUDA does not survive a fork.
void refuseForkedChild();
bool isForkedChild();

} // namespace memcuda
