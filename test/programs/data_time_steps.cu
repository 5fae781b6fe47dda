// Swapped buffers stay resident through a callee; a stack flag stays coherent; updates move parts.
// SHARES: 0.4 1
// GPUS: 4
// RANKS: 3
#include <utility>

#include "check.h"

__global__ void spread(const int *from, int *to, int n, bool *changed) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < 1 || i >= n)
    return;
  to[i] = max(from[i], from[i - 1] - 1);
  if (to[i] != from[i])
    *changed = true;
}

bool step(const int *from, int *to, int n) {
  bool changed = false;
#pragma memcuda launch
  spread<<<blocks(n, 256), 256>>>(from, to, n, &changed);
  return changed;
}

int main() {
  const int n = 200000;
  std::vector<int> a(n), b(n);
  int *u = a.data(), *v = b.data(), steps = 0;
  u[0] = v[0] = 30;
#pragma memcuda data keep(a, b)
  while (step(u, v, n)) {
    std::swap(u, v);
    if (++steps != 10)
      continue;
#pragma memcuda update host(u[10 : 2])
    EXPECT(u[10] == 20 && u[11] == 0);
    u[n / 2] = 5;
#pragma memcuda update device(u[n / 2 : 1])
  }
  EXPECT(steps == 29 && a == b && a[29] == 1 && a[30] == 0 && a[n / 2 + 4] == 1);
  return ok();
}
