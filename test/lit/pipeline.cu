// What the report and MEMCUDA_CHECK say about pipelines, and the graph that a run records.
// clang-format off: the findings name lines.
//
// RUN: %memcuda -O2 -g --memcuda-report %s -o %t 2>&1 | FileCheck %s
// RUN: %emulated %t
// RUN: %emulated MEMCUDA_CHECK=1 %t
// RUN: %emulated MEMCUDA_CHECK=1 not %t wrong 2>&1 | FileCheck %s --check-prefix=WRONG
//
// RUN: %emulated MEMCUDA_PLAN=%t.json %t recorded
// RUN: %plan %t.json --svg %t.svg | FileCheck %s --check-prefix=PLAN
// PLAN: 4 actors in
// PLAN: measured
// PLAN: raw {{.*}} up{{$}}
// PLAN: middle {{.*}} nowhere
// PLAN: result {{.*}} down
#include "../programs/check.h"

constexpr int n = 4096, frames = 20;

__global__ void next(const int *in, int *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = in[i] + 1;
}

static void overlapping() {
  std::vector<int> raw(n), middle(n), result(n);
  int sum = 0;
  // CHECK: pipeline.cu:[[@LINE+2]]:{{.*}} remark: pipeline
  // CHECK-NEXT: its iterations overlap, and its stages work on the buffers' copies in place
#pragma memcuda pipeline buffer(raw, middle, result)
  for (int frame = 0; frame < frames; ++frame) {
#pragma memcuda stage out(raw)
    std::fill_n(raw.data(), n, frame);
#pragma memcuda launch
    next<<<n / 256, 256>>>(raw.data(), middle.data());
#pragma memcuda launch
    next<<<n / 256, 256>>>(middle.data(), result.data());
#pragma memcuda stage in(result)
    sum += result[n - 1] - frame;
  }
  EXPECT(sum == 2 * frames);
}

static void heldUp(std::vector<int> &result, int (*blocks)()) {
  std::vector<int> raw(n);
  int count = 0;
  // CHECK: remark: pipeline
  // CHECK-NEXT: the stage at {{.*}} and the stage at {{.*}} take turns, because they share 'count'
  // CHECK-NEXT: a stage that uses 'result' copies it, because
  // CHECK-NEXT: each iteration waits for all earlier work, because of {{.*}}pipeline.cu:[[@LINE+6]])
#pragma memcuda pipeline buffer(raw, result)
  for (int frame = 0; frame < frames; ++frame) {
#pragma memcuda stage out(raw)
    std::fill_n(raw.data(), n, count);
#pragma memcuda launch
    next<<<blocks(), 256>>>(raw.data(), result.data());
#pragma memcuda stage in(result)
    count = result[7];
  }
  EXPECT(count == frames);
}

static void shortLived() {
  std::vector<int> total(n);
  // CHECK: remark: pipeline
  // CHECK-NEXT: its iterations do not overlap, because {{.*}}'local'
#pragma memcuda pipeline
  for (int frame = 0; frame < frames; ++frame) {
    std::vector<int> local(n, frame);
#pragma memcuda launch
    next<<<n / 256, 256>>>(local.data(), total.data());
  }
  EXPECT(total[3] == frames);
}

static void forgetsSection() {
  std::vector<int> raw(n), result(n);
#pragma memcuda pipeline buffer(raw, result)
  for (int frame = 0; frame < 2; ++frame) {
#pragma memcuda launch
    next<<<n / 256, 256>>>(raw.data(), result.data());
    // WRONG: memcuda: check: {{.*}}pipeline.cu:[[@LINE-1]]: {{.*}} of 'out' {{.*}} the host reads
#pragma memcuda stage
    std::printf("%d\n", result[n / 2]);
  }
}

int main(int argumentCount, char **arguments) {
  if (argumentCount > 1) {
    (arguments[1][0] == 'w' ? forgetsSection : overlapping)();
    return 0;
  }
  std::vector<int> result(n);
  overlapping();
  heldUp(result, [] { return n / 256; });
  shortLived();
  return ok();
}
