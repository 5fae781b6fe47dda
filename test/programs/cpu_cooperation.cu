// Barriers, warp operations and cooperative groups, against what the host works out for itself.
// VARIANTS: MEMCUDA_CPU_ISA=avx2 MEMCUDA_CPU_ISA=baseline MEMCUDA_CHECK=1
#include "check.h"

#include <algorithm>
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <numeric>

namespace cg = cooperative_groups;

constexpr unsigned everyLane = ~0U;

/// A thread's input. Any thread can work out another's, and so the answer that it should get.
__host__ __device__ int valueOf(int rank) { return (rank * 37 + 11) % 101 - 30; }

__host__ __device__ int sumOf(int first, int end) {
  int sum = 0;
  for (int rank = first; rank < end; ++rank)
    sum += valueOf(rank);
  return sum;
}

__device__ int rankInBlock() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}
__device__ int blockSize() { return blockDim.x * blockDim.y * blockDim.z; }

struct Outcome {
  int checks = 0;
  int failedLine = 0;
};

#define CHECK(...)                                                                                 \
  (atomicAdd(&outcome->checks, 1), atomicMax(&outcome->failedLine, (__VA_ARGS__) ? 0 : __LINE__))

using Kernel = void (*)(Outcome *);

static void run(Kernel kernel, std::initializer_list<dim3> shapes) {
  for (dim3 shape : shapes) {
    Outcome outcome;
#pragma memcuda launch inout((&outcome)[0 : 1])
    kernel<<<3, shape, 1024 * sizeof(int)>>>(&outcome);
    if (outcome.failedLine != 0)
      std::printf("line %d fails in blocks of %u x %u x %u\n", outcome.failedLine, shape.x, shape.y,
                  shape.z);
    EXPECT(outcome.checks > 0 && outcome.failedLine == 0);
  }
}

__device__ __noinline__ int exchange(int *slots, int value, int from) {
  __syncthreads();
  slots[rankInBlock()] = value;
  __syncthreads();
  return slots[from];
}

__global__ void barriers(Outcome *outcome) {
  extern __shared__ int slots[];
  __shared__ int buckets[3];
  int rank = rankInBlock(), size = blockSize();
  int own[3] = {valueOf(rank), rank, int(blockIdx.x)};
  for (int round = 0; round < size % 5 + 2; ++round)
    own[round % 3] = exchange(slots, own[round % 3], size - 1 - rank) + 1;
  CHECK(own[1] == (size % 5 < 3 ? size - rank : rank + 2));

  for (int index = rank; index < 3; index += size)
    buckets[index] = 0;
  CHECK(__syncthreads_count(rank % 3 == 0) == (size + 2) / 3);
  atomicAdd(&buckets[rank % 3], 2);
  CHECK(__syncthreads_and(rank < size));
  CHECK(!__syncthreads_and(rank != size / 2));
  CHECK(__syncthreads_or(rank == size - 1));
  CHECK(!__syncthreads_or(rank == size));
  CHECK(buckets[0] == (size + 2) / 3 * 2);

  // Those that leave count as having arrived, and what they wrote is seen.
  __syncthreads();
  if (rank % 4 == 1 || rank > 70) {
    slots[rank] = -1;
    return;
  }
  slots[rank] = rank;
  __syncthreads();
  CHECK(size == 1 || (slots[1] == -1 && slots[0] == 0));
}

/// The first thread's index is not -1 but 2^32 - 1, which leads to the same place on a GPU.
__global__ void unsignedIndices(Outcome *outcome) {
  extern __shared__ int slots[];
  int *interior = slots + blockDim.y;
  slots[threadIdx.x] = valueOf(threadIdx.x);
  __syncthreads();
  CHECK(interior[threadIdx.x - 1] == valueOf(threadIdx.x));
  int own[3] = {slots[0], slots[1], slots[2]};
  CHECK((own + blockDim.y)[threadIdx.x % 3 - 1] == valueOf(threadIdx.x % 3));
}

__global__ void shuffles(Outcome *outcome) {
  int rank = rankInBlock(), lane = rank % 32, value = valueOf(rank);
  for (int width = 2; width <= 32; width *= 4) {
    int place = lane % width, by = width / 3 + 1;
    CHECK(__shfl_sync(everyLane, value, lane * 7 + 3, width) ==
          valueOf(rank - place + (lane * 7 + 3) % width));
    CHECK(__shfl_up_sync(everyLane, value, by, width) == valueOf(place >= by ? rank - by : rank));
    CHECK(__shfl_down_sync(everyLane, value, by, width) ==
          valueOf(place + by < width ? rank + by : rank));
    CHECK(__shfl_xor_sync(everyLane, value, 4, width) ==
          valueOf(width > 4 || lane & 4 ? rank ^ 4 : rank));
  }
  CHECK(__shfl_sync(everyLane, value * 0.1, 5) == valueOf(rank - lane + 5) * 0.1);
  CHECK(__shfl_xor_sync(everyLane, rank * 0x100000001LL, 31) == (rank ^ 31) * 0x100000001LL);
  if (lane % 2 == 0)
    CHECK(__shfl_down_sync(0x55555555, value + 0.5f, 2) == valueOf(rank + 2 * (lane < 30)) + 0.5f);
}

__global__ void votes(Outcome *outcome) {
  int rank = rankInBlock(), lane = rank % 32, first = rank - lane;
  int count = min(32, blockSize() - first);
  unsigned present = everyLane >> (32 - count), below, above;
  asm("mov.u32 %0, %%lanemask_lt;" : "=r"(below));
  asm("mov.u32 %0, %%lanemask_ge;" : "=r"(above));
  CHECK(below == (1U << lane) - 1 && above == ~below);
  CHECK(__ballot_sync(present, lane % 4 == 1) == (0x22222222 & present));
  CHECK(__any_sync(present, lane == 20) == (count > 20));
  CHECK(__all_sync(present, lane != 20) == (count <= 20));
  CHECK(__uni_sync(present, lane < 9) == (count <= 9));
  CHECK(__match_any_sync(present, lane % 4) == (0x11111111U << lane % 4 & present));
  CHECK(__match_any_sync(present, (lane % 2LL) << 40) == (0x55555555U << lane % 2 & present));
  int agree = 0;
  CHECK(__match_all_sync(present, lane / 16, &agree) == (count <= 16 ? present : 0));
  CHECK(agree == (count <= 16));

#if __CUDA_ARCH__ >= 800
  CHECK(__reduce_add_sync(present, valueOf(rank)) == sumOf(first, first + count));
  CHECK(__reduce_min_sync(present, 3 - lane) == 4 - count);
  CHECK(__reduce_max_sync(present, 3U - lane) == (count > 4 ? everyLane : 3));
  CHECK(__reduce_or_sync(present, 1U << lane) == present);
  unsigned half = (lane < 16 ? 0xffff : 0xffff0000) & present;
  CHECK(__reduce_xor_sync(half, 1U << lane) == half);
  CHECK(__reduce_and_sync(half, ~(1U << lane)) == ~half);
#endif
  __syncwarp(present);
  if (lane % 4 == 2)
    CHECK(__activemask() == (0x44444444 & present));
}

template <int size>
__device__ void checkTile(Outcome *outcome, cg::thread_block block = cg::this_thread_block()) {
  auto tile = cg::tiled_partition<size>(block);
  int rank = rankInBlock(), first = rank / size * size;
  CHECK(cg::reduce(tile, valueOf(rank), cg::plus<int>()) == sumOf(first, first + size));
  CHECK(cg::inclusive_scan(tile, valueOf(rank)) == sumOf(first, rank + 1));
  tile.sync();
  CHECK(tile.shfl(rank, size - 1) == first + size - 1);
}

__global__ void groups(Outcome *outcome) {
  checkTile<4>(outcome);
  checkTile<32>(outcome);
  cg::this_thread_block().sync();
  int lane = rankInBlock() % 32;
  if (lane % 3 == 0) {
    cg::coalesced_group active = cg::coalesced_threads();
    CHECK(active.size() == 11 && int(active.thread_rank()) == lane / 3);
    CHECK(active.shfl(lane, 2) == 6);
    CHECK(cg::exclusive_scan(active, 2) == lane / 3 * 2);
  }
}

/// Its warps wait for each other by polling shared memory.
__global__ void largeTiles(Outcome *outcome) {
  __shared__ cg::block_tile_memory<128> memory;
  checkTile<64>(outcome, cg::this_thread_block(memory));
}

__global__ void library(Outcome *outcome) {
  using Reduce = cub::BlockReduce<double, 96>;
  using Scan = cub::BlockScan<int, 96>;
  using WarpReduce = cub::WarpReduce<long long, 8>;
  __shared__ Reduce::TempStorage forReduce;
  __shared__ Scan::TempStorage forScan;
  __shared__ WarpReduce::TempStorage forWarps[12];
  int rank = threadIdx.x, before = 0, total = 0;
  double sum = Reduce(forReduce).Sum(valueOf(rank));
  Scan(forScan).ExclusiveSum(valueOf(rank), before, total);
  long long part = WarpReduce(forWarps[rank / 8]).Sum(valueOf(rank));
  CHECK(before == sumOf(0, rank) && total == sumOf(0, 96) && (rank != 0 || sum == total));
  CHECK(rank % 8 != 0 || part == sumOf(rank, rank + 8));
}

__device__ void sumInStep(Outcome *outcome, volatile int *sums) {
  int rank = threadIdx.x;
  sums[rank] = valueOf(rank);
  __syncthreads();
  if (rank >= 32)
    return;
  for (int distance = 32; distance > 0; distance /= 2)
    sums[rank] = sums[rank] + sums[rank + distance];
  CHECK(sums[0] == sumOf(0, 64));
}

__global__ void inStepInShared(Outcome *outcome) {
  __shared__ int sums[64];
  sumInStep(outcome, sums);
}

__device__ int globalSums[3][64];
__global__ void inStepInGlobal(Outcome *outcome) { sumInStep(outcome, globalSums[blockIdx.x]); }

/// Only fences stand between the steps of each warp's running sum.
__global__ void inStepByFences(Outcome *outcome) {
  __shared__ int sums[2][48];
  int rank = threadIdx.x, lane = rank % 32;
  int *own = &sums[rank / 32][16 + lane];
  own[-16] = 0;
  __threadfence_block();
  *own = valueOf(rank);
  for (int distance = 1; distance < 32; distance *= 2) {
    __threadfence_block();
    *own += own[-distance];
  }
  CHECK(*own == sumOf(rank - lane, rank + 1));
}

/// The first lane reads after a fence what the last has written before it.
__global__ void handOverAtFence(Outcome *outcome) {
  int *slots = globalSums[blockIdx.x];
  int rank = threadIdx.x;
  slots[rank] = __shfl_xor_sync(everyLane, rank, 1) + 1000;
  __threadfence();
  CHECK(rank % 32 != 0 || atomicExch(&slots[rank + 31], 0) == rank + 1030);
}

/// The two halves of each warp meet in different places.
__global__ void twoSided(Outcome *outcome) {
  extern __shared__ int slots[];
  int rank = threadIdx.x;
  if (rank % 2 == 0) {
    slots[rank] = valueOf(rank);
    __syncwarp();
    CHECK(slots[rank + 1] == -rank - 1);
  } else {
    atomicExch(&slots[rank], -rank);
    __syncwarp();
    atomicAdd(&outcome->checks, slots[rank - 1] == valueOf(rank - 1) ? 1 : -1000);
  }
}

__device__ int globalLock, globalCount;

__global__ void locks(Outcome *outcome) {
  __shared__ int lock, count;
  if (threadIdx.x == 0)
    lock = count = 0;
  __syncthreads();
  while (atomicCAS(&lock, 0, 1) != 0) {
  }
  // It is held across a point where others run.
  __threadfence_block();
  int before = *static_cast<volatile int *>(&count);
  *static_cast<volatile int *>(&count) = before + 1;
  __threadfence_block();
  atomicExch(&lock, 0);
  __syncthreads();
  CHECK(count == blockSize());

  for (bool done = false; !done;) {
    if (atomicExch(&globalLock, 1) == 0) {
      CHECK(atomicAdd(&globalCount, 1) == 0);
      atomicSub(&globalCount, 1);
      __threadfence();
      atomicExch(&globalLock, 0);
      done = true;
    }
  }
}

__device__ int sumByHalves(int *slots, int size) {
  if (size == 1)
    return __syncthreads(), slots[0];
  __syncthreads();
  if (int(threadIdx.x) < size / 2)
    slots[threadIdx.x] += slots[threadIdx.x + size / 2];
  return sumByHalves(slots, size / 2) + 1;
}

__global__ void recursive(Outcome *outcome) {
  extern __shared__ int slots[];
  slots[threadIdx.x] = valueOf(threadIdx.x);
  CHECK(sumByHalves(slots, blockDim.x) == sumOf(0, 64) + 6);
}

int main() {
  run(barriers, {1, 37, 1024, {16, 16}, {8, 8}, {5, 3, 7}, {1, 40}});
  run(unsignedIndices, {40});
  run(shuffles, {64, {16, 4}, {32, 2}, {4, 4, 2}});
  run(votes, {1, 41, 96, {7, 7}});
  run(groups, {64, {8, 8}});
  run(largeTiles, {128});
  run(library, {96});
  run(inStepInShared, {64});
  run(inStepInGlobal, {64});
  run(inStepByFences, {64});
  run(handOverAtFence, {64});
  run(twoSided, {64});
  run(locks, {40});
  run(recursive, {64});
  return ok();
}
