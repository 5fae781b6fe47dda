// Runs arbitrary sets of a kernel's blocks through its twin, and compares with the kernel itself.
// This is plain CUDA, so that it tests the twins of either compiler and nothing else.
#include "../../runtime/abi/Unit.h"

#include <algorithm>
#include <cooperative_groups.h>
#include <cstdio>
#include <cstdlib>
#include <cuda.h>
#include <random>
#include <string>
#include <vector>

namespace groups = cooperative_groups;
using memcuda::abi::TwinBlocks;

#define REQUIRE(condition) require(condition, #condition, __LINE__)
#define SUCCEED(call) require((call) == 0, #call, __LINE__)

static void require(bool holds, const char *text, int line) {
  if (holds)
    return;
  std::printf("%s:%d: failed: %s\n", __FILE__, line, text);
  std::exit(1);
}

constexpr unsigned threadsPerBlock = 64;
constexpr unsigned unwritten = 0xffffffff;
constexpr dim3 grid(13, 7, 5);
constexpr dim3 block(8, 4, 2);

__constant__ unsigned weights[4];
__device__ unsigned salt;
__device__ unsigned blocksRun;

__device__ unsigned blockRank() {
  return (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
}

/// Each thread has a slot of its own, and never stores `unwritten`.
__device__ void finish(unsigned *out, unsigned value) {
  unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  out[blockRank() * threadsPerBlock + thread] = value & 0x7fffffff;
  if (thread == 0)
    atomicAdd(&blocksRun, 1);
}

__global__ void variables(unsigned *out, char seed) {
  finish(out, weights[0] * blockIdx.x + weights[1] * blockIdx.y + weights[2] * blockIdx.z +
                  weights[3] * gridDim.z + salt * threadIdx.x + seed);
}

template <unsigned TileSize> __global__ void cooperative(unsigned *out, char seed) {
  __shared__ unsigned fixed[threadsPerBlock];
  extern __shared__ unsigned sized[];
  groups::thread_block whole = groups::this_thread_block();
  auto tile = groups::tiled_partition<TileSize>(whole);
  dim3 index = whole.group_index();
  unsigned thread = whole.thread_rank();
  fixed[thread] = (index.x * 31 + index.y) * 31 + index.z + thread * seed;
  sized[thread] = groups::this_grid().thread_rank() + groups::this_grid().num_blocks();
  whole.sync();
  unsigned sum = fixed[threadsPerBlock - 1 - thread] * sized[(thread + 1) % threadsPerBlock];
  for (unsigned distance = TileSize / 2; distance > 0; distance /= 2)
    sum += tile.shfl_xor(sum, distance);
  finish(out, sum + thread);
}

/// The driver's functions come through the runtime, so that the program starts without a driver.
#define DRIVER(name) driverFunction<decltype(name)>(#name)

template <class Function> static Function *driverFunction(const char *name) {
  void *address = nullptr;
  SUCCEED(cudaGetDriverEntryPointByVersion(name, &address, 12050, cudaEnableDefault));
  REQUIRE(address != nullptr);
  return reinterpret_cast<Function *>(address);
}

class Comparison {
public:
  explicit Comparison(void (*kernel)(unsigned *, char)) {
    SUCCEED(cudaGetFuncBySymbol(&original, reinterpret_cast<const void *>(kernel)));
    CUmodule module = nullptr;
    SUCCEED(DRIVER(cuFuncGetName)(&name, original));
    SUCCEED(DRIVER(cuFuncGetModule)(&module, original));
    std::string twinName = std::string(name) + memcuda::abi::twinSuffix;
    SUCCEED(DRIVER(cuModuleGetFunction)(&twin, module, twinName.c_str()));
    expected = run(original, grid, {}, blockCount());
    REQUIRE(std::count(expected.begin(), expected.end(), unwritten) == 0);
  }

  void checkList(unsigned seed) const {
    std::vector<uint3> blocks = box(make_uint3(0, 0, 0), grid);
    std::mt19937 random(seed);
    std::shuffle(blocks.begin(), blocks.end(), random);
    blocks.resize(1 + random() % (blocks.size() - 1));
    uint32_t *list = nullptr;
    size_t bytes = blocks.size() * sizeof(uint3);
    SUCCEED(cudaMalloc(&list, bytes));
    SUCCEED(cudaMemcpy(list, blocks.data(), bytes, cudaMemcpyHostToDevice));
    // The origin must be ignored where there is a list.
    check(blocks, dim3(blocks.size()), {{1, 1, 1}, {grid.x, grid.y, grid.z}, list});
    SUCCEED(cudaFree(list));
  }

  void checkBox(uint3 origin, dim3 extent) const {
    check(box(origin, extent), extent,
          {{origin.x, origin.y, origin.z}, {grid.x, grid.y, grid.z}, nullptr});
  }

  void printRegisters() const {
    std::printf("%s: %d registers, its twin %d\n", name, registers(original), registers(twin));
  }

private:
  static size_t blockCount() { return size_t{grid.x} * grid.y * grid.z; }

  static std::vector<uint3> box(uint3 origin, dim3 extent) {
    std::vector<uint3> blocks;
    for (unsigned z = 0; z < extent.z; ++z)
      for (unsigned y = 0; y < extent.y; ++y)
        for (unsigned x = 0; x < extent.x; ++x)
          blocks.push_back(make_uint3(origin.x + x, origin.y + y, origin.z + z));
    return blocks;
  }

  static int registers(CUfunction function) {
    int count = 0;
    SUCCEED(DRIVER(cuFuncGetAttribute)(&count, CU_FUNC_ATTRIBUTE_NUM_REGS, function));
    return count;
  }

  /// The original has no parameter for `blocks`, and so never looks at it.
  static std::vector<unsigned> run(CUfunction function, dim3 shape, TwinBlocks blocks,
                                   size_t expectedBlocks) {
    std::vector<unsigned> result(blockCount() * threadsPerBlock);
    size_t bytes = result.size() * sizeof(unsigned);
    unsigned *out = nullptr;
    unsigned count = 0;
    SUCCEED(cudaMalloc(&out, bytes));
    SUCCEED(cudaMemset(out, 0xff, bytes));
    SUCCEED(cudaMemcpyToSymbol(blocksRun, &count, sizeof(count)));
    char seed = 5;
    void *arguments[] = {&out, &seed, &blocks};
    SUCCEED(DRIVER(cuLaunchKernel)(function, shape.x, shape.y, shape.z, block.x, block.y, block.z,
                                   threadsPerBlock * sizeof(unsigned), nullptr, arguments,
                                   nullptr));
    SUCCEED(cudaMemcpy(result.data(), out, bytes, cudaMemcpyDeviceToHost));
    SUCCEED(cudaMemcpyFromSymbol(&count, blocksRun, sizeof(count)));
    SUCCEED(cudaFree(out));
    REQUIRE(count == expectedBlocks);
    return result;
  }

  /// The twin must write the original's values for `chosen`, and nothing else.
  void check(const std::vector<uint3> &chosen, dim3 shape, const TwinBlocks &blocks) const {
    std::vector<unsigned> wanted(expected.size(), unwritten);
    for (uint3 index : chosen) {
      size_t first = ((size_t{index.z} * grid.y + index.y) * grid.x + index.x) * threadsPerBlock;
      std::copy_n(&expected[first], threadsPerBlock, &wanted[first]);
    }
    REQUIRE(run(twin, shape, blocks, chosen.size()) == wanted);
  }

  const char *name = nullptr;
  CUfunction original = nullptr;
  CUfunction twin = nullptr;
  std::vector<unsigned> expected;
};

int main() {
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) {
    std::puts("skipped: there is no GPU");
    return 77;
  }
  // Set at run time, so that a twin with its own copies of the variables would differ.
  const unsigned hostWeights[] = {3, 1009, 100003, 7};
  const unsigned hostSalt = 977;
  SUCCEED(cudaMemcpyToSymbol(weights, hostWeights, sizeof(hostWeights)));
  SUCCEED(cudaMemcpyToSymbol(salt, &hostSalt, sizeof(hostSalt)));

  for (auto *kernel : {&variables, &cooperative<16>}) {
    Comparison comparison(kernel);
    for (unsigned seed = 1; seed <= 8; ++seed)
      comparison.checkList(seed);
    comparison.checkBox(make_uint3(4, 2, 1), dim3(9, 3, 2));
    comparison.checkBox(make_uint3(0, 0, 0), grid);
    comparison.printRegisters();
  }
  std::puts("ok");
}
