// MEMCUDA_CHECK and clauses. Each finding comes once, the program goes on, and it then fails.
// clang-format off: the findings name lines.
//
// RUN: %memcuda -O2 -c %s -o %t.o
// RUN: %memcuda %t.o -o %t
// RUN: env MEMCUDA_CHECK=1 MEMCUDA_GPU=none not %t wrong > %t.none 2>&1
// RUN: FileCheck %s --input-file=%t.none --implicit-check-not=check:
// RUN: %emulated MEMCUDA_CHECK=1 MEMCUDA_STATS=%t.json not %t wrong > %t.emulated 2>&1
// RUN: FileCheck %s --input-file=%t.emulated --implicit-check-not=check:
// RUN: grep -q '"launches"' %t.json
// RUN: env MEMCUDA_CHECK=1 MEMCUDA_GPU=none %t right 2>&1 | FileCheck %s --check-prefix=RIGHT
// RUN: %emulated MEMCUDA_CHECK=1 %t right 2>&1 | FileCheck %s --check-prefix=RIGHT
//
// The program's own failure keeps its status.
// RUN: env MEMCUDA_CHECK=1 MEMCUDA_GPU=none %t failing || test $? -eq 7
//
// An object that registers no checked kernels is judged by its footprints.
// RUN: llvm-objcopy --redefine-sym memcuda_v1_register_checked_unit=memcuda_v1_register_unit %t.o
// RUN: %memcuda %t.o -o %t.older
// RUN: %emulated MEMCUDA_CHECK=1 not %t.older certain 2>&1 | FileCheck %s --check-prefix=OLDER
// RUN: %emulated MEMCUDA_CHECK=1 %t.older right 2>&1 | FileCheck %s --check-prefix=RIGHT
//
// RIGHT-NOT: memcuda: check:
// RIGHT: ok
// RIGHT-NOT: memcuda: check:
#include "../programs/check.h"

#include <cstring>
#include <numeric>
#include <string>

constexpr int n = 1000;
constexpr unsigned threads = 128;
constexpr unsigned grid = (n + threads - 1) / threads;

#define FOR_EACH_I if (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n)

#line 100
__global__ void gather(const int *x, const int *index, int *y) {
  FOR_EACH_I y[i] = x[index[i]];
}
#line 110
__global__ void scatter(const int *x, const int *index, int *y) {
  FOR_EACH_I y[index[i]] = x[i];
}
#line 120
__global__ void count(const int *index, int *bins) {
  FOR_EACH_I atomicAdd(&bins[index[i]], 1);
}
#line 130
__global__ void shift(const int *x, int *y, int by, int end) {
  FOR_EACH_I if (i < end) y[i] = x[i + by];
}
#line 140
__global__ void follow(int *const *rows, int column, int *y) {
  FOR_EACH_I y[i] = rows[i % 2][column];
}
struct Pair {
  const int *even, *odd;
};
#line 150
__global__ void choose(Pair pair, const int *index, int *y) {
  FOR_EACH_I y[i] = (i % 2 ? pair.odd : pair.even)[index[i]];
}
#line 160
__device__ int sum(const int *x, const int *index, int first, int end) {
  int middle = (first + end) / 2;
  return end - first == 1 ? x[index[first]] : sum(x, index, first, middle) + sum(x, index, middle, end);
}
__global__ void total(const int *x, const int *index, int *result) { *result = sum(x, index, 0, n); }

struct Record {
  int values[40];
};
#line 170
__global__ void pick(const Record *records, const int *index, Record *picked) {
  picked[threadIdx.x] = records[index[threadIdx.x]];
}
__global__ void waves(float *sines, float *cosines) {
  FOR_EACH_I {
    sincosf(i, &sines[i], &cosines[i]);
    sines[i] *= cosines[i];
  }
}
__global__ void clampedPair(const int *x, int *y) {
  FOR_EACH_I y[i] = x[i] + (x[i + 1] & (i + 1 < n ? -1 : 0));
}

struct Arrays {
  Arrays() {
    std::iota(x.begin(), x.end(), 0);
    std::iota(index.begin(), index.end(), 0);
  }
  std::vector<int> x = std::vector<int>(n), index = x, y = x;
};

void certain() {
  Arrays arrays;
  int *x = arrays.x.data(), *y = arrays.y.data();
#line 200
#pragma memcuda launch in(x[blockIdx.x * threads : threads])
  shift<<<grid, threads>>>(x, y, 1, 300);
  // CHECK: memcuda: check: {{.*}}check-clauses.cu:201: launch of 'shift': the kernel reads bytes 512 to 515 of argument 'x' at {{.*}}check-clauses.cu:131, outside in(x[blockIdx.x * threads : threads]) for block (0, 0, 0){{$}}
  // OLDER: memcuda: note: {{.*}}:201: launch of 'shift': MEMCUDA_CHECK cannot see accesses that depend on data, nor their order, because the kernel was compiled by an older memcuda
  // OLDER-NEXT: :201: launch of 'shift': the kernel reads bytes 512 to 515 of argument 'x' at {{.*}}:131, outside in({{.*}}) for block (0, 0, 0){{$}}
#line 210
#pragma memcuda launch in(y[0:n])
  shift<<<grid, threads>>>(x, y, 0, n);
  // CHECK-NEXT: memcuda: check: {{.*}}:211: launch of 'shift': the kernel writes bytes 0 to 3 of argument 'y' at {{.*}}:131, which in(y[0:n]) only lets it read{{$}}
  // OLDER: :211: launch of 'shift': the kernel writes bytes 0 to 3999 of argument 'y' at {{.*}}:131, which in(y[0:n]) only lets it read{{$}}
#line 220
#pragma memcuda launch out(y[0:n])
  shift<<<grid, threads>>>(x, y, 0, n - 10);
  // CHECK-NEXT: memcuda: check: {{.*}}:221: launch of 'shift': out(y[0:n]) promises every byte, but the kernel leaves 40 unwritten, starting with bytes 3960 to 3999{{$}}
  // OLDER: :221: launch of 'shift': out(y[0:n]) promises every byte, but the kernel leaves 40 unwritten
}

void dependingOnData() {
  Arrays arrays;
  int *x = arrays.x.data(), *index = arrays.index.data(), *y = arrays.y.data();
  for (int repeat = 0; repeat < 3; ++repeat) {
#line 300
#pragma memcuda launch in(x[0:900])
    gather<<<grid, threads>>>(x, index, y);
  }
  // CHECK-NEXT: memcuda: check: {{.*}}:301: launch of 'gather': the kernel reads bytes 3600 to 3603 of argument 'x' at {{.*}}:101, outside in(x[0:900]){{$}}
  EXPECT(arrays.y == arrays.x);

  // Straying into another argument's section is no better.
  index[7] = static_cast<int>(y - x);
#line 310
#pragma memcuda launch in(x[0:n]) inout(y[0:n])
  gather<<<grid, threads>>>(x, index, y);
  // CHECK-NEXT: memcuda: check: {{.*}}:311: launch of 'gather': the kernel reads bytes {{.*}} of argument 'x' at {{.*}}:101, outside in(x[0:n]){{$}}

  // Far from any memory, and the program survives.
  index[7] = -2000000000;
#line 320
#pragma memcuda launch out(y[0:n])
  scatter<<<grid, threads>>>(x, index, y);
  // CHECK-NEXT: memcuda: check: {{.*}}:321: launch of 'scatter': the kernel writes bytes -8000000000 to -7999999997 of argument 'y' at {{.*}}:111, outside out(y[0:n]){{$}}
  // CHECK-NEXT: memcuda: check: {{.*}}:321: launch of 'scatter': out(y[0:n]) promises every byte, but the kernel leaves 4 unwritten, starting with bytes 28 to 31{{$}}

  index[7] = n;
#line 330
#pragma memcuda launch
  gather<<<grid, threads>>>(arrays.x.data(), index, y);
  // CHECK-NEXT: memcuda: check: {{.*}}:331: launch of 'gather': the kernel reads bytes 4000 to 4003 of argument 'x' at {{.*}}:101, outside its allocation (bytes 0 to 3999){{$}}

  int result = 0;
#line 340
#pragma memcuda launch in(x[0:n], index[0:n])
  total<<<1, 1>>>(x, index, &result);
  // CHECK-NEXT: memcuda: check: {{.*}}:341: launch of 'total': the kernel reads bytes 4000 to 4003 of argument 'x' at {{.*}}:162, outside in(x[0:n]){{$}}

  index[7] = 7;
#line 350
#pragma memcuda launch out(y[0:n])
  count<<<grid, threads>>>(index, y);
  // CHECK-NEXT: memcuda: check: {{.*}}:351: launch of 'count': the kernel updates bytes 0 to 3 of argument 'bins' at {{.*}}:121, before writing there, against out(y[0:n]){{$}}

  std::vector<int> odd(n);
#line 360
#pragma memcuda launch in(x[0:n], odd[0:500])
  choose<<<grid, threads>>>({x, odd.data()}, index, y);
  // CHECK-NEXT: memcuda: check: {{.*}}:361: launch of 'choose': the kernel reads bytes 2004 to 2007 of argument 'pair.odd' at {{.*}}:151, outside in(odd[0:500]){{$}}

  std::vector<Record> records(4), picked(4);
#line 370
#pragma memcuda launch in(records[0:3])
  pick<<<1, 4>>>(records.data(), index, picked.data());
  // CHECK-NEXT: memcuda: check: {{.*}}:371: launch of 'pick': the kernel reads bytes 480 to 639 of argument 'records' at {{.*}}:171, outside in(records[0:3]){{$}}

  int *rows[] = {x, odd.data()};
#line 380
#pragma memcuda launch in(x[0:n], odd[0:500])
  follow<<<grid, threads>>>(rows, 500, y);
  // CHECK: memcuda: check: {{.*}}:381: launch of 'follow': the kernel reads bytes 2000 to 2003 of 'odd[0:500]' through a pointer loaded from argument 'rows' at {{.*}}:141, outside in(x[0:n]), in(odd[0:500]){{$}}
}

void right() {
  Arrays arrays;
  int *x = arrays.x.data(), *index = arrays.index.data(), *y = arrays.y.data();
  std::swap(index[3], index[100]);
#pragma memcuda launch in(x[blockIdx.x * threads : std::min(threads, n - blockIdx.x * threads)])
  gather<<<grid, threads>>>(x, index, y);
  EXPECT(y[3] == 100 && y[999] == 999);
#pragma memcuda launch out(y[0:500], y[500:500])
  scatter<<<grid, threads>>>(index, index, y);
  EXPECT(arrays.y == arrays.x);
#pragma memcuda launch inout(y[0:n])
  count<<<grid, threads>>>(index, y);
  EXPECT(y[0] == 1 && y[999] == 1000);

  // The same array is both arguments, and only one of them needs a clause.
#pragma memcuda launch in(y[0:n])
  gather<<<grid, threads>>>(y, x, y);
  // The value beyond the allocation is ignored.
#pragma memcuda launch out(y[0:n])
  clampedPair<<<grid, threads>>>(arrays.x.data(), y);
  EXPECT(y[0] == 1 && y[999] == 999);

  int result = 0;
#pragma memcuda launch in(x[0:n], index[0:n])
  total<<<1, 1>>>(x, index, &result);
  EXPECT(result == n * (n - 1) / 2);

  std::vector<float> sines(n), cosines(n);
#pragma memcuda launch out(sines, cosines)
  waves<<<grid, threads>>>(sines.data(), cosines.data());
  EXPECT(cosines[0] == 1);

  int *rows[] = {x, index};
#pragma memcuda launch in(x[0:n], index[0:n])
  follow<<<grid, threads>>>(rows, 3, y);
  EXPECT(y[0] == 3 && y[1] == 100);
  // Without clauses it runs in place.
#pragma memcuda launch
  follow<<<grid, threads>>>(rows, 100, y);
  EXPECT(y[0] == 100 && y[1] == 3);

  // A clause means nothing for device memory.
  int *onDevice = nullptr;
  cudaMalloc(&onDevice, n * sizeof(int));
  cudaMemcpy(onDevice, x, n * sizeof(int), cudaMemcpyHostToDevice);
#pragma memcuda launch in(onDevice[0:1]) out(y[0:n])
  gather<<<grid, threads>>>(onDevice, index, y);
  EXPECT(arrays.y == arrays.index);
}

struct Farewell {
  ~Farewell() { std::puts("destructor"); }
} farewell;

int main(int, char **arguments) {
  std::string which = arguments[1];
  if (which == "right")
    return right(), ok();
  std::atexit([] { std::puts("handler"); });
  certain();
  if (which == "wrong")
    dependingOnData();
  return which == "failing" ? 7 : ok();
  // CHECK-NEXT: ok
  // CHECK-NEXT: handler
  // CHECK-NEXT: destructor
}
