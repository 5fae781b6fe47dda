#include "runtime/devices/CudaHelpers.h"

#include <algorithm>

// The wrapper would take these for the program's launches, and make them wait for its tasks.
// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker chooses this name.
extern "C" cudaError_t __real_cudaLaunchKernel(const void *, dim3, dim3, void **, size_t,
                                               cudaStream_t);

// CUDA 12 also compiles for GPUs that lack the attribute.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#define UNCOPIED
#else
#define UNCOPIED __grid_constant__
#endif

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

template <unsigned capacity> __global__ void copyKernel(const UNCOPIED Segments<capacity> batch) {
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
__global__ void compareKernel(const UNCOPIED Segments<capacity> batch) {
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
  return __real_cudaLaunchKernel(reinterpret_cast<const void *>(kernel), dim3(blocks, batch.count),
                                 threadsPerBlock, arguments, 0, stream);
}

constexpr unsigned rowsPerBlock = 64;

union Cell {
  uint4 vector;
  char bytes[cellBytes];
};

/// Calls `visit(cell, address, first, end)` with each cell of this block's rows, the address that
/// its start stands for, and the bytes that its row has in it. A warp gets neighbouring cells.
template <class Visit> __device__ void forEachCell(const RowBundle &bundle, Visit visit) {
  __shared__ Row rows[rowsPerBlock];
  unsigned count = min(rowsPerBlock, bundle.count - blockIdx.x * rowsPerBlock);
  if (threadIdx.x < count)
    rows[threadIdx.x] = bundle.rows[blockIdx.x * rowsPerBlock + threadIdx.x];
  __syncthreads();

  unsigned end = rows[count - 1].offset + rows[count - 1].bytes;
  for (unsigned cell = rows[0].offset / cellBytes + blockIdx.y * blockDim.x + threadIdx.x;
       cell * cellBytes < end; cell += gridDim.y * blockDim.x) {
    unsigned index = 0;
    for (unsigned step = rowsPerBlock / 2; step > 0; step /= 2)
      if (index + step < count && rows[index + step].offset / cellBytes <= cell)
        index += step;
    Row row = rows[index];
    int before = static_cast<int>(row.offset - cell * cellBytes);
    visit(cell, row.address - before, max(before, 0),
          min(before + static_cast<int>(row.bytes), static_cast<int>(cellBytes)));
  }
}

__device__ void storePart(int64_t address, Cell cell, int first, int end) {
  if (end - first == cellBytes) {
    *reinterpret_cast<uint4 *>(address) = cell.vector;
    return;
  }
#pragma unroll
  for (int at = 0; at < static_cast<int>(cellBytes); ++at)
    if (first <= at && at < end)
      reinterpret_cast<char *>(address)[at] = cell.bytes[at];
}

/// An aligned vector lies in one page, so all of it can be read.
__device__ Cell loadCell(int64_t address) { return {*reinterpret_cast<const uint4 *>(address)}; }

__global__ void unpackKernel(const UNCOPIED RowBundle bundle) {
  forEachCell(bundle, [&](unsigned index, int64_t address, int first, int end) {
    Cell cell = {reinterpret_cast<const uint4 *>(bundle.cells)[index]};
    storePart(address + bundle.distance, cell, first, end);
    if (bundle.hasSnapshot)
      storePart(address + bundle.snapshotDistance, cell, first, end);
  });
}

__global__ void packKernel(const UNCOPIED RowBundle bundle) {
  forEachCell(bundle, [&](unsigned index, int64_t address, int, int) {
    Cell cell = loadCell(address + bundle.distance);
    reinterpret_cast<uint4 *>(bundle.cells)[index] = cell.vector;
    if (!bundle.hasSnapshot)
      return;
    Cell before = loadCell(address + bundle.snapshotDistance);
    unsigned changed = 0;
#pragma unroll
    for (unsigned at = 0; at < cellBytes; ++at)
      changed |= (cell.bytes[at] != before.bytes[at]) << at;
    bundle.mask[index] = changed;
  });
}

cudaError_t launch(void (*kernel)(RowBundle), RowBundle bundle, cudaStream_t stream) {
  constexpr unsigned cellsPerBlock = 4 * threadsPerBlock;
  unsigned groups = (bundle.count - 1) / rowsPerBlock + 1;
  void *arguments[] = {&bundle};
  return __real_cudaLaunchKernel(reinterpret_cast<const void *>(kernel),
                                 dim3(groups, bundle.cellCount / groups / cellsPerBlock + 1),
                                 threadsPerBlock, arguments, 0, stream);
}

} // namespace

cudaError_t unpackRows(const RowBundle &bundle, cudaStream_t stream) {
  return launch(unpackKernel, bundle, stream);
}

cudaError_t packRows(const RowBundle &bundle, cudaStream_t stream) {
  return launch(packKernel, bundle, stream);
}

cudaError_t copySegments(const SegmentBatch &batch, cudaStream_t stream) {
  return batch.count <= few ? launch(copyKernel<few>, batch, sizeof(uint4), stream)
                            : launch(copyKernel<many>, batch, sizeof(uint4), stream);
}

cudaError_t compareSegments(const SegmentBatch &batch, cudaStream_t stream) {
  return batch.count <= few ? launch(compareKernel<few>, batch, 32, stream)
                            : launch(compareKernel<many>, batch, 32, stream);
}

} // namespace memcuda
