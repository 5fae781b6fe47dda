#include "runtime/devices/CudaHelpers.h"

#include <algorithm>

namespace memcuda {
namespace {

constexpr unsigned threadsPerBlock = 256;

// A row of blocks works on each segment.
__device__ size_t firstItem() { return size_t{blockIdx.x} * blockDim.x + threadIdx.x; }
__device__ size_t itemStride() { return size_t{gridDim.x} * blockDim.x; }

/// A launch takes longer the larger its arguments are, so there are two sizes.
template <unsigned capacity> struct Segments {
  Segment segments[capacity];
};
constexpr unsigned few = 8;
constexpr unsigned many = SegmentBatch::capacity;

template <unsigned capacity>
__global__ void copyKernel(const __grid_constant__ Segments<capacity> batch) {
  const Segment &segment = batch.segments[blockIdx.y];
  auto *to = static_cast<char *>(segment.result);
  const auto *from = static_cast<const char *>(segment.first);

  // Both ends are aligned alike, so all but the edges moves in vectors.
  size_t head = min(segment.bytes, -reinterpret_cast<uintptr_t>(to) % sizeof(uint4));
  size_t vectors = (segment.bytes - head) / sizeof(uint4);
  size_t tail = head + vectors * sizeof(uint4);
  for (size_t item = firstItem(); item < vectors; item += itemStride())
    reinterpret_cast<uint4 *>(to + head)[item] = reinterpret_cast<const uint4 *>(from + head)[item];
  size_t item = firstItem();
  if (item < head)
    to[item] = from[item];
  if (tail + item < segment.bytes)
    to[tail + item] = from[tail + item];
}

template <unsigned capacity>
__global__ void compareKernel(const __grid_constant__ Segments<capacity> batch) {
  const Segment &segment = batch.segments[blockIdx.y];
  const auto *current = static_cast<const char *>(segment.first);
  const auto *snapshot = static_cast<const char *>(segment.second);

  // A warp compares 32 rows of 32 bytes, so that both its reads and its write are contiguous.
  unsigned lane = threadIdx.x % 32;
  size_t words = (segment.bytes + 31) / 32;
  for (size_t first = firstItem() - lane; first < words; first += itemStride()) {
    unsigned mine = 0;
    for (unsigned row = 0; row < 32; ++row) {
      size_t at = (first + row) * 32 + lane;
      unsigned changed = __ballot_sync(~0U, at < segment.bytes && current[at] != snapshot[at]);
      mine = row == lane ? changed : mine;
    }
    if (first + lane < words)
      static_cast<unsigned *>(segment.result)[first + lane] = mine;
  }
}

template <unsigned capacity>
cudaError_t launch(void (*kernel)(Segments<capacity>), const SegmentBatch &batch,
                   size_t bytesPerThread, cudaStream_t stream) {
  constexpr size_t mostBlocks = 256;
  size_t longest = 1;
  for (unsigned index = 0; index < batch.count; ++index)
    longest = std::max(longest, batch.segments[index].bytes);
  size_t blocks = std::min((longest - 1) / (bytesPerThread * threadsPerBlock) + 1, mostBlocks);
  void *arguments[] = {const_cast<Segment *>(batch.segments)};
  return cudaLaunchKernel(reinterpret_cast<const void *>(kernel), dim3(blocks, batch.count),
                          threadsPerBlock, arguments, 0, stream);
}

} // namespace

cudaError_t copySegments(const SegmentBatch &batch, cudaStream_t stream) {
  return batch.count <= few ? launch(copyKernel<few>, batch, sizeof(uint4), stream)
                            : launch(copyKernel<many>, batch, sizeof(uint4), stream);
}

cudaError_t compareSegments(const SegmentBatch &batch, cudaStream_t stream) {
  return batch.count <= few ? launch(compareKernel<few>, batch, 32, stream)
                            : launch(compareKernel<many>, batch, 32, stream);
}

} // namespace memcuda
