// A stateful source, two kernels and a stateful sink give the sequential loop's result.
// SHARES: 0.4 1 auto
// GPUS: 2 4
// RANKS: 1 2 3 4
#include "check.h"

__global__ void addFrame(const int *in, int *out, int frame, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    out[i] = in[i] + frame;
}
__global__ void pairSums(const int *in, int *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n / 2)
    out[i] = in[2 * i] + in[2 * i + 1];
}

int main() {
  const int n = 1 << 16, frames = 50;
  std::vector<int> rawStore(n), shiftedStore(n), sumsStore(n / 2);
  int *raw = rawStore.data(), *shifted = shiftedStore.data(), *sums = sumsStore.data(), next = 0,
      seen = 0;
#pragma memcuda pipeline buffer(raw[0 : n], shifted[0 : n], sums[0 : n / 2])
  for (int frame = 0; frame < frames; ++frame) {
#pragma memcuda stage out(raw[0 : n])
    for (int i = 0; i < n; ++i)
      raw[i] = next++;
#pragma memcuda launch tune
    addFrame<<<blocks(n, 256), 256>>>(raw, shifted, frame, n);
#pragma memcuda launch
    pairSums<<<blocks(n / 2, 256), 256>>>(shifted, sums, n);
#pragma memcuda stage in(sums[0 : n / 2])
    {
      EXPECT(seen++ == frame);
      for (int i = 0; i < n / 2; ++i)
        EXPECT(sums[i] == 2 * (frame * n + 2 * i + frame) + 1);
    }
  }
  return ok();
}
