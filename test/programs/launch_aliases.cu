// Arguments that point into one allocation, or at the same bytes, stay one piece of memory.
// SHARES: 0.4 1
// GPUS: 3
// RANKS: 2
#include "check.h"

__global__ void addTwice(int *a, int *b, const int *step, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    a[i] += step[i];
    b[i] += a[i];
  }
}

int main() {
  const int n = 300001;
  std::vector<int> pool = noise(2 * n + 7, 1000), before = pool;
#pragma memcuda launch
  addTwice<<<blocks(n, 256), 256>>>(&pool[7], &pool[7], &pool[7 + n], n);
  for (int i = 0; i < 2 * n + 7; ++i)
    EXPECT(pool[i] == (i >= 7 && i < 7 + n ? 2 * (before[i] + before[i + n]) : before[i]));
  return ok();
}
