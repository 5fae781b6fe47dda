// MEMCUDA_CHECK and kept data. The findings are the same with and without a GPU.
// clang-format off: the findings name lines.
//
// RUN: %memcuda -O2 -g %s -o %t
// RUN: env MEMCUDA_CHECK=1 MEMCUDA_GPU=none not %t wrong > %t.none 2>&1
// RUN: FileCheck %s --input-file=%t.none --implicit-check-not=memcuda:
// RUN: %emulated MEMCUDA_CHECK=1 not %t wrong 2>&1 | diff - %t.none
// RUN: %emulated MEMCUDA_CHECK=1 not %t device 2>&1 | FileCheck %s --check-prefix=DEVICE
// RUN: env MEMCUDA_CHECK=1 MEMCUDA_GPU=none %t right 2>&1 | FileCheck %s --check-prefix=RIGHT
// RUN: %emulated MEMCUDA_CHECK=1 %t right 2>&1 | FileCheck %s --check-prefix=RIGHT
// RUN: %emulated %t right 2>&1 | FileCheck %s --check-prefix=RIGHT
// RIGHT-NOT: memcuda:
// RIGHT: ok
// RIGHT-NOT: memcuda:
//
// The program's own faults still reach its handler, or kill it.
// RUN: %emulated MEMCUDA_CHECK=1 %t handler || test $? -eq 9
// RUN: %emulated MEMCUDA_CHECK=1 not --crash %t crash
//
// Without debug information there is still a function.
// RUN: llvm-strip --strip-debug %t -o %t.stripped
// RUN: %emulated MEMCUDA_CHECK=1 not %t.stripped device 2>&1 | FileCheck %s --check-prefix=BARE
#include "../programs/check.h"

#include <algorithm>
#include <csignal>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <string>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <thread>
#include <unistd.h>

#define NOT_INLINED __attribute__((noinline))

#line 100
__global__ void bump(int *x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] += 1;
}
#line 110
__global__ void fetch(const int *x, const int *index, int *result) { *result = x[*index]; }
__global__ void mark(int *x, const int *index) { x[*index] = 77; }

#line 120
void step(int *x, int n) {
#pragma memcuda launch
  bump<<<blocks(n, 128), 128>>>(x, n);
}
#line 130
NOT_INLINED int element(const int *x, int index) {
  int result = 0;
#pragma memcuda launch
  fetch<<<1, 1>>>(x, &index, &result);
  return result;
}
/// The compiler cannot see the allocation behind it.
NOT_INLINED int *hidden(int *pointer) {
  volatile auto address = reinterpret_cast<uintptr_t>(pointer);
  return reinterpret_cast<int *>(address);
}
// Host code, outside any region's own statement.
#line 150
NOT_INLINED void copyOnHost(void *to, const void *from, size_t bytes) { std::memcpy(to, from, bytes); }
NOT_INLINED void clearOnHost(void *to, size_t bytes) { std::memset(to, 0, bytes); }

constexpr int n = 3000;
int table[100];
volatile int sink;

void missingUpdateHost() {
  std::vector<int> u(n);
#line 200
#pragma memcuda data keep(u)
  for (int round = 1; round <= 3; ++round) {
    step(u.data(), n);
    EXPECT(u[5] == round);
  }
  // CHECK: memcuda: check: {{.*}}check-residency.cu:122: launch of 'bump': missing 'update host': it wrote byte 20 of 'u' (kept at {{.*}}check-residency.cu:200), which the host reads at {{.*}}check-residency.cu:203{{$}}

#line 210
#pragma memcuda data keep(u)
  {
    step(u.data(), n);
#pragma memcuda update host(u[0:10])
    sink = u[9];
    sink = u[10];
    // CHECK-NEXT: memcuda: check: {{.*}} it wrote byte 40 of 'u' (kept at {{.*}}:210), which the host reads at {{.*}}:215{{$}}
#line 220
    step(u.data(), n);
    FILE *file = std::tmpfile();
    EXPECT(std::fwrite(u.data(), sizeof(int), n, file) == n);
    // CHECK-NEXT: memcuda: check: {{.*}} it wrote bytes 0 to 11999 of 'u' {{.*}}, which the host reads at {{.*}}:222{{$}}
#line 230
    step(u.data(), n);
    int copy[4];
    copyOnHost(copy, u.data(), sizeof copy + (sink & 0));
    // CHECK-NEXT: memcuda: check: {{.*}} it wrote byte {{[0-9]+}} of 'u' {{.*}}, which the host reads at {{.*}}:{{150|232}}{{$}}
#line 240
    step(u.data(), n);
    std::thread([&] { sink = u[2000]; }).join();
    // CHECK-NEXT: memcuda: check: {{.*}} it wrote byte 8000 of 'u' {{.*}}, which the host reads at {{.*}}:241{{$}}
#line 250
    step(u.data(), n);
    u[0] = 0;
#pragma memcuda update device(u)
    // CHECK-NEXT: memcuda: check: {{.*}} it wrote bytes 4 to 11999 of 'u' {{.*}}, which 'update device' at {{.*}}:252 replaces with the host's old values{{$}}
#line 260
    step(u.data(), n);
    *hidden(&u[1]) += 1;
#pragma memcuda update device(u[1:1])
    // CHECK-NEXT: memcuda: check: {{.*}} it wrote byte 4 of 'u' {{.*}}, which the host reads at {{.*}}:261{{$}}
  }

  int local[50] = {};
#line 270
#pragma memcuda data keep(local, table)
  {
    step(local, 50);
    step(table, 100);
    cudaDeviceSynchronize();
    sink = local[49];
    sink = table[0];
  }
  // CHECK-NEXT: memcuda: check: {{.*}} it wrote byte 196 of 'local' (kept at {{.*}}:270), which the host reads at {{.*}}:275{{$}}
  // CHECK-NEXT: memcuda: check: {{.*}} it wrote byte 0 of 'table' (kept at {{.*}}:270), which the host reads at {{.*}}:276{{$}}
}

void missingUpdateDevice() {
  std::vector<int> u(n), work(n);
#line 300
#pragma memcuda data keep(u)
  for (int round = 1; round <= 3; ++round) {
    EXPECT(element(hidden(u.data()), 7) == round - 1);
    u[7] = round;
  }
  // CHECK-NEXT: memcuda: check: {{.*}}:133: launch of 'fetch': missing 'update device': the kernel reads bytes 28 to 31 of 'u' (kept at {{.*}}:300) at {{.*}}:110, which the host has changed{{$}}
#line 310
#pragma memcuda data keep(u)
  {
    step(u.data(), n);
    u[2] = 100;
  }
  // CHECK-NEXT: memcuda: check: {{.*}}:310: 'data': missing 'update device': its copy back overwrites byte 8 of 'u' (kept at {{.*}}:310), which the host has changed{{$}}
#line 320
#pragma memcuda data scratch(work)
  {
    work[1] = 5;
    step(work.data(), n);
  }
  // CHECK-NEXT: memcuda: check: {{.*}}:122: launch of 'bump': missing 'update device': the kernel reads bytes 4 to 7 of 'work' (kept at {{.*}}:320) at {{.*}}:102,
}

#line 390
__global__ void gather(const int *x, const int *index, int *result) { result[threadIdx.x] = x[index[threadIdx.x]]; }

void outsideKeptRange() {
  std::vector<int> storage(n);
  int *u = hidden(storage.data()), index[] = {99, 100}, result[2];
#line 400
#pragma memcuda data keep(u[0:100])
  {
#pragma memcuda launch
    gather<<<1, 2>>>(u, index, result);
  }
  // CHECK-NEXT: memcuda: check: {{.*}}:403: launch of 'gather': the kernel reads bytes 400 to 403 of argument 'x' at {{.*}}:390, outside the kept range that is its only bound (bytes 0 to 399){{$}}
}

#line 490
NOT_INLINED void mapLocal() {
  int local[20] = {};
#pragma memcuda map keep(local)
}

void freed() {
#line 500
  int *block = hidden(static_cast<int *>(std::calloc(n, sizeof(int))));
#pragma memcuda data keep(block[10:20])
  {
    step(block + 10, 20);
    std::free(block);
  }
  // CHECK-NEXT: memcuda: check: {{.*}}:501: 'data' still keeps 'block[10:20]', but its memory is freed at {{.*}}:504{{$}}
#line 510
  std::vector<int> grown(n);
#pragma memcuda data keep(grown)
  {
    step(grown.data(), n);
#pragma memcuda update host(grown)
    grown.push_back(0);
  }
  // CHECK-NEXT: memcuda: check: {{.*}}:511: 'data' still keeps 'grown', but its memory is freed at {{.*}}:515{{$}}
#line 520
  int *array = hidden(new int[n]), *moved = hidden(static_cast<int *>(std::malloc(40)));
#pragma memcuda map keep(array[0:n], moved[0:10])
  delete[] array;
  sink = !std::realloc(moved, 1 << 20);
  // CHECK-NEXT: memcuda: check: {{.*}}:521: 'map' still keeps 'array[0:n]', but its memory is freed at {{.*}}:522{{$}}
  // CHECK-NEXT: memcuda: check: {{.*}}:521: 'map' still keeps 'moved[0:10]', but its memory is reallocated at {{.*}}:523{{$}}
#line 530
  int *pages = static_cast<int *>(mmap(nullptr, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
#pragma memcuda map keep(pages[0:1024], pages[1024:1024])
  munmap(pages, 4096);
  syscall(SYS_munmap, pages + 1024, 4096);
#pragma memcuda unmap discard(pages[0:2048])
  // CHECK-NEXT: memcuda: check: {{.*}}:531: 'map' still keeps 'pages[0:1024]', but its memory is unmapped at {{.*}}:532{{$}}
  // CHECK-NEXT: memcuda: check: {{.*}}:531: 'map' still keeps 'pages[1024:1024]', but its memory was freed before {{.*}}:534{{$}}
  mapLocal();
  step(grown.data(), n);
  // CHECK-NEXT: memcuda: check: {{.*}}:492: 'map' still keeps 'local', but its memory belonged to a function that returned before {{.*}}:122{{$}}
}

NOT_INLINED void onDevice() {
  std::vector<int> storage(n);
  int *u = storage.data(), *host = hidden(u);
#line 600
#pragma memcuda data keep(u[0:n])
  {
#pragma memcuda use_device(u[0:n])
    step(u, n);
    EXPECT(host[1] == 1);
    // DEVICE: memcuda: check: {{.*}}:602: 'use_device': missing 'update host': it wrote byte 4 of 'u[0:n]' (kept at {{.*}}:600), which the host reads at {{.*}}:604{{$}}
    // BARE: which the host reads in 'onDevice()' (compile with -g for the line){{$}}
#line 610
    host[3] = 9;
#pragma memcuda use_device in(u[0:n])
    EXPECT(element(u, 3) == 9);
    // DEVICE-NEXT: memcuda: check: {{.*}}:611: 'use_device': missing 'update device': it hands out byte 12 of 'u[0:n]' (kept at {{.*}}:600), which the host has changed{{$}}
    // DEVICE-NEXT: ok
  }
}

void keptByCallee(int *u) {
#pragma memcuda data keep(u[0:n])
  step(u, n);
}

void rightUpdates() {
  std::vector<int> u(n), plain(n);
#pragma memcuda data keep(u)
  {
    // Nothing has been uploaded yet.
    u[0] = 10;
    step(u.data(), n / 2);
    // The launch left these alone, though they share its pages.
    EXPECT(std::accumulate(u.begin() + n / 2, u.end(), 0) == 0);
    u[n - 1] = 20;
    step(u.data(), n);

    // The host may overwrite what it lacks, even with the same value, and read that.
    *hidden(&u[1]) = 2;
    *hidden(&u[2]) = 30;
    EXPECT(u[1] + u[2] == 32);
#pragma memcuda update device(u[1:2])
#pragma memcuda update host(u[0:1500])
    FILE *file = std::tmpfile();
    EXPECT(std::fwrite(u.data(), sizeof(int), 1500, file) == 1500 && std::fflush(file) == 0);
    EXPECT(pread(fileno(file), &u[1500], 6000, 0) == 6000 && u[1500] == 12);
#pragma memcuda update device(u[1500:1500])

    step(u.data(), n);
    clearOnHost(u.data(), n * sizeof(int));
#pragma memcuda update device(u)
    keptByCallee(u.data());
#pragma memcuda update host(u)
    EXPECT(u[0] == 1);

    // Only one element is written, whatever the footprint says.
    int index = 5;
#pragma memcuda launch
    mark<<<1, 1>>>(u.data(), &index);
    EXPECT(u[4] == 1 && u[6] == 1);

    std::memcpy(plain.data(), u.data(), n * sizeof(int));
    EXPECT(plain[5] == 77);
    std::fill(u.begin(), u.end(), 3);
    cudaMemcpy(u.data(), u.data(), n * sizeof(int), cudaMemcpyDeviceToHost);
    u[8] += 1;
    cudaMemcpy(u.data(), u.data(), n * sizeof(int), cudaMemcpyHostToDevice);
    step(u.data(), n);
#pragma memcuda update host(u)
    // No launch reads this, and nothing overwrites it.
    u[9] = -1;
  }
  EXPECT(u[7] == 4 && u[8] == 5 && u[9] == -1);

  int *block = hidden(new int[n]());
#pragma memcuda map keep(block[0:n])
  step(block, n);
#pragma memcuda unmap discard(block[0:n])
  delete[] block;
}

/// Libraries and system calls work on whatever lies beside stale bytes.
void rightNeighbours() {
  struct {
    char text[400];
    int values[64];
    int ends[2];
  } local = {};
  std::vector<int> small(10);
  int *values = local.values;
#pragma memcuda data keep(values[0:64], small, table)
  for (int length = 396; length < 400; ++length) {
    step(values, 64);
    step(small.data(), 10);
    step(table, 100);
    clearOnHost(local.text, sizeof local.text);
    std::fill_n(local.text, length, 'x');
    EXPECT(std::string(local.text).size() == static_cast<size_t>(length));
    FILE *file = std::tmpfile();
    EXPECT(std::fputs(local.text, file) >= 0 && std::fclose(file) == 0);
    std::thread([] { sink = 1; }).join();
  }
  EXPECT(values[63] == 4 && small[9] == 4 && table[0] == 4);
}

void rightThreads() {
  std::vector<std::thread> threads(3);
  for (std::thread &thread : threads) {
    thread = std::thread([] {
      std::vector<int> u(n);
      int local[16] = {};
#pragma memcuda data keep(u, local)
      for (int round = 1; round <= 8; ++round) {
        step(u.data(), n);
        step(local, 16);
#pragma memcuda update host(u[0:8])
        EXPECT(u[7] == round);
        u[100] = 0;
#pragma memcuda update device(u[100:1])
      }
      EXPECT(u[100] == 0 && local[15] == 8);
    });
  }
  for (std::thread &thread : threads)
    thread.join();
}

/// `exit` copies the data back before handlers read it and destructors free it.
void rightExit() {
  static std::vector<int> lasting(n);
#pragma memcuda data keep(lasting)
  {
    std::atexit([] { std::puts(lasting[0] == 1 ? "ok" : "lost"); });
    step(lasting.data(), n);
    std::exit(0);
  }
}

void fault() {
  std::vector<int> u(n);
#pragma memcuda data keep(u)
  {
    step(u.data(), n);
    sink = *static_cast<int *>(mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  }
}

int main(int, char **arguments) {
  std::string which = arguments[1];
  if (which == "wrong") {
    missingUpdateHost();
    missingUpdateDevice();
    outsideKeptRange();
    freed();
  } else if (which == "device") {
    onDevice();
  } else if (which == "right") {
    rightUpdates();
    rightNeighbours();
    rightThreads();
    rightExit();
  } else {
    if (which == "handler")
      std::signal(SIGSEGV, [](int) { _exit(9); });
    fault();
  }
  return ok();
  // CHECK-NEXT: ok
}
