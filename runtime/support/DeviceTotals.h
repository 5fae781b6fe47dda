// What each GPU of the process has done, whatever the site.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace memcuda {

/// Work is spread over no more than these.
inline constexpr int mostGpus = 32;

inline constinit std::array<std::atomic<uint64_t>, mostGpus> blocksByGpu = {};
/// What has left a GPU for another or for the host, or has gone from rank to rank.
inline constinit std::atomic<int64_t> bytesExchanged = 0;
/// Kept data that has had to make way.
inline constinit std::atomic<int64_t> bytesEvicted = 0;

inline void countBlocksOnGpu(int gpu, uint64_t blocks) {
  if (gpu < mostGpus)
    blocksByGpu[gpu].fetch_add(blocks, std::memory_order_relaxed);
}

} // namespace memcuda
