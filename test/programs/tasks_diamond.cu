// Launches may reorder, but never across a read-after-write or a write-after-read.
// SHARES: 0.4 1 auto
// GPUS: 2 4
// RANKS: 1 2 3 4
#include "check.h"

__global__ void mix(const int *a, const int *b, int *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    out[i] = a[i] + 2 * b[i];
}

int main() {
  const int n = 100000;
  std::vector<int> source = noise(n, 100), before = source, left(n), right(n);
  auto launch = [&](std::vector<int> &a, std::vector<int> &b, std::vector<int> &out) {
#pragma memcuda launch
    mix<<<blocks(n, 256), 256>>>(a.data(), b.data(), out.data(), n);
  };
#pragma memcuda tasks
  {
    launch(source, source, left);
    launch(source, source, right);
    launch(left, right, source);
  }
  for (int i = 0; i < n; ++i)
    EXPECT(left[i] == 3 * before[i] && right[i] == left[i] && source[i] == 9 * before[i]);
  return ok();
}
