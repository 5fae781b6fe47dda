// Nothing is read past an array's end, written to read-only input, or touched on a path not taken.
// SHARES: 0.4 1
// GPUS: 3
// RANKS: 2
#include <sys/mman.h>

#include "check.h"

__global__ void smooth(const int *in, const int *bias, bool biased, int *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  out[i] = (i > 0 ? in[i - 1] : 0) + in[min(i + 1, n - 1)] + (biased ? bias[i] : 0);
}

int main() {
  const int page = 4096, n = 101 * page / sizeof(int);
  char *pages = (char *)mmap(nullptr, 103 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  int *in = (int *)(pages + page);
  EXPECT(mprotect(in, n * sizeof(int), PROT_READ | PROT_WRITE) == 0);
  for (int i = 0; i < n; ++i)
    in[i] = i;
  EXPECT(mprotect(in, n * sizeof(int), PROT_READ) == 0);
  std::vector<int> out(n);
#pragma memcuda launch
  smooth<<<blocks(n, 192) + 3, 192>>>(in, nullptr, false, out.data(), n);
  for (int i = 0; i < n; ++i)
    EXPECT(out[i] == (i ? i - 1 : 0) + (i + 1 < n ? i + 1 : i));
  return ok();
}
