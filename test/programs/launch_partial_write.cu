// Bytes that the kernel does not write keep their values.
// SHARES: 0.4 1
// GPUS: 3
// RANKS: 2
#include "check.h"

__global__ void markEven(int *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (2 * i < n)
    out[2 * i] = i;
}
__global__ void markLarge(const int *in, int *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n && in[i] > 50)
    out[i] = 1;
}

int main() {
  const int n = 1000003;
  std::vector<int> even(n, -1), large(n, -1), in = noise(n, 100);
#pragma memcuda launch
  markEven<<<blocks(n, 128), 128>>>(even.data(), n);
#pragma memcuda launch
  markLarge<<<blocks(n, 96), 96>>>(in.data(), large.data(), n);
  for (int i = 0; i < n; ++i)
    EXPECT(even[i] == (i % 2 ? -1 : i / 2) && large[i] == (in[i] > 50 ? 1 : -1));
  return ok();
}
