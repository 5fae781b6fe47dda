// `tune` tries other block shapes only where nothing can tell, and every thread still runs once.
// MODES: emulated gpu
#include "statistics.h"

constexpr int width = 192, height = 80, launches = 120;

__global__ void __launch_bounds__(256) count(int *counts) {
  for (int x = globalX(); x < width; x += gridDim.x * blockDim.x)
    ++counts[globalY() * width + x];
}

__global__ void countBlocks(int *counts) {
  if (threadIdx.x == 0)
    ++counts[blockIdx.x];
}

/// It has no guard, and its threads are no multiple of a warp.
__global__ void countOddly(int *counts) { ++counts[globalX()]; }

static void scenario() {
  std::vector<int> counts(width * height), blockCounts(width), odd(700);
#pragma memcuda data keep(counts, blockCounts, odd)
  for (int launch = 0; launch < launches; ++launch) {
    for (unsigned columns : {6, 12}) {
#pragma memcuda launch tune
      count<<<dim3(columns, height / 8), dim3(16, 8)>>>(counts.data());
    }
#pragma memcuda launch tune
    countBlocks<<<width, 64>>>(blockCounts.data());
#pragma memcuda launch tune
    countOddly<<<7, 100>>>(odd.data());
    EXPECT_SUCCESS(cudaDeviceSynchronize());
  }
  EXPECT(std::count(counts.begin(), counts.end(), 2 * launches) == width * height);
  EXPECT(std::count(blockCounts.begin(), blockCounts.end(), launches) == width);
  EXPECT(std::count(odd.begin(), odd.end(), launches) == 700);
}

int main(int argumentCount, char **) {
  scenario();
  if (argumentCount > 1)
    return 0;
  // Only `count` is tuned, once for each of its sizes.
  Statistics statistics({});
  EXPECT(occurrences(statistics.text, "\"tuned\"") == 1);
  EXPECT(occurrences(statistics.text, "\"best\"") == 2);
  return ok();
}
