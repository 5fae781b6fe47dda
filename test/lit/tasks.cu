// What the compiler and MEMCUDA_CHECK say about `tasks`, and the graph that a run records.
// clang-format off: the findings name lines.
//
// RUN: %memcuda -O2 -g %s -o %t 2>&1 | FileCheck %s --check-prefix=WARN --implicit-check-not=warning:
// RUN: %emulated MEMCUDA_CHECK=1 not %t wrong 2>&1 | FileCheck %s --implicit-check-not=memcuda:
// RUN: %emulated MEMCUDA_CHECK=1 %t 2>&1 | FileCheck %s --check-prefix=RIGHT
// RIGHT-NOT: memcuda:
// RIGHT: ok
//
// RUN: %emulated MEMCUDA_PLAN=%t.json %t
// RUN: %plan %t.json --svg %t.svg | FileCheck %s --check-prefix=PLAN
// PLAN: 3 tasks
// PLAN: recorded
// RUN: %emulated MEMCUDA_PLAN=%t.absent/plan.json not --crash %t 2>&1 | FileCheck %s --check-prefix=BAD
// BAD: MEMCUDA_PLAN is '{{.*}}', but it accepts a file that can be written
#include "../programs/check.h"

constexpr int n = 4096;

__global__ void next(const int *in, int *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = in[i] + 1;
}

static void wrong() {
  std::vector<int> a(n), b(n), c(n), d(n);
#pragma memcuda tasks
  {
#pragma memcuda launch
    next<<<n / 256, 256>>>(a.data(), b.data());
    // CHECK: memcuda: check: {{.*}}tasks.cu:[[@LINE-1]]: launch of 'next': missing 'update host': it wrote {{.*}} of 'out' {{.*}} the host reads
    std::printf("%d\n", b[n / 2]);
  }
  // CHECK: memcuda: check: {{.*}}tasks.cu:[[@LINE+1]]: 'tasks': missing 'update host': the host has changed byte{{.*}} of 'in'
#pragma memcuda tasks
  {
#pragma memcuda launch
    next<<<n / 256, 256>>>(c.data(), d.data());
    c[5] = 1;
  }
#pragma memcuda tasks
  {
    std::vector<int> local(n);
#pragma memcuda launch
    // WARN: tasks.cu:[[@LINE+1]]:{{.*}} warning: 'local' ends before this task is sure to
    next<<<n / 256, 256>>>(a.data(), local.data());
  }
}

int main(int argumentCount, char **) {
  if (argumentCount > 1) {
    wrong();
    return 0;
  }
  std::vector<int> a(n), b(n);
#pragma memcuda tasks
  {
    std::vector<int> local(n);
#pragma memcuda launch
    next<<<n / 256, 256>>>(a.data(), local.data());
#pragma memcuda launch
    next<<<n / 256, 256>>>(local.data(), b.data());
#pragma memcuda update host(local, a)
    a[0] = local[0] + 1;
#pragma memcuda launch
    next<<<n / 256, 256>>>(a.data(), b.data());
  }
  EXPECT(b[0] == 3 && b[1] == 1);
  return ok();
}
