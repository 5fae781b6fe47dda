// Launches that are cut up for several GPUs or ranks give the results of whole ones.
// GPUS: 2 4
// RANKS: 2 4
#include "spread_check.h"

#include <thread>

__constant__ int weights[4];

__global__ void weigh(const int *in, int *out, int count) {
  int i = globalX();
  if (i < count)
    out[i] = in[i] * weights[i % 4];
}

__global__ void markOdd(const int *in, int *out, int count) {
  int i = globalX();
  if (i < count && in[i] % 2 == 1)
    out[i] = -1;
}

__global__ void countResidues(const int *in, int *bins, int *largest, int count) {
  int i = globalX();
  if (i >= count)
    return;
  atomicAdd(&bins[in[i] & 15], 1);
  atomicMax(largest, in[i]);
}

__global__ void find(const int *in, int wanted, long *where, int count) {
  int i = globalX();
  if (i < count && in[i] == wanted)
    *where = 0x0101010101 * (i % 200);
}

__global__ void scatter(const int *to, int *out, int count) {
  int i = globalX();
  if (i < count)
    out[to[i]] = i;
}

__global__ void ticket(int *next, int *out, int count) {
  int i = globalX();
  if (i < count)
    out[atomicAdd(next, 1)] = 1;
}

__device__ int table[4] = {10, 20, 30, 40};

__global__ void point(const int **pointers, int count) {
  int i = globalX();
  if (i < count)
    pointers[i] = &table[i % 4];
}

__global__ void lookUp(const unsigned short *keys, const int *values, int *out, int count) {
  int i = globalX();
  if (i < count)
    out[i] = values[keys[i]];
}

constexpr int count = 100003;

static std::vector<int> numbers() {
  std::vector<int> all(count);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

static void constantsFollow() {
  std::vector<int> in = numbers(), out(count);
  for (int round = 0; round < 3; ++round) {
    int values[4] = {round, 2, 3, 4 * round};
    EXPECT_SUCCESS(cudaMemcpyToSymbol(weights, values, sizeof values));
#pragma memcuda launch
    weigh<<<blocks(count, 128), 128>>>(in.data(), out.data(), count);
    EXPECT(matches(out, count, [&](int i) { return i * values[i % 4]; }));
  }
}

/// The elements that the kernel skips belong to another thread meanwhile.
static void skippedBytesAreLeftAlone() {
  std::vector<int> in = numbers(), out(count);
  std::thread neighbour([&] {
    for (int round = 0; round < 200; ++round)
      for (int i = 0; i < count; i += 2)
        static_cast<volatile int &>(out[i]) = out[i] + 1;
  });
  for (int round = 0; round < 10; ++round) {
#pragma memcuda launch
    markOdd<<<blocks(count, 128), 128>>>(in.data(), out.data(), count);
  }
  neighbour.join();
  EXPECT(matches(out, count, [](int i) { return i % 2 == 1 ? -1 : 200; }));
}

static void sumsAndFlags() {
  std::vector<int> in = numbers();
  int bins[16] = {}, largest = 7;
#pragma memcuda data keep(in)
  for (int round = 0; round < 3; ++round) {
#pragma memcuda launch
    countResidues<<<blocks(count, 128), 128>>>(in.data(), bins, &largest, count);
  }
  EXPECT(largest == count - 1);
  EXPECT(matches(bins, 16, [](int bin) { return 3 * ((count + 15 - bin) / 16); }));

  in[5] = in[count / 2] = in[count - 1] = -9;
  long where = -1;
#pragma memcuda launch
  find<<<blocks(count, 128), 128>>>(in.data(), -9, &where, count);
  long index = where / 0x0101010101;
  EXPECT(where % 0x0101010101 == 0);
  EXPECT(index == 5 || index == count / 2 % 200 || index == (count - 1) % 200);
  where = -1;
#pragma memcuda launch
  find<<<blocks(count, 128), 128>>>(in.data(), -8, &where, count);
  EXPECT(where == -1);
}

/// An `out` clause says nothing of which part writes a byte.
static void launchesThatStayWhole() {
  std::vector<int> to = numbers(), out(count, -1);
  std::reverse(to.begin(), to.end());
#pragma memcuda launch out(out)
  scatter<<<blocks(count, 128), 128>>>(to.data(), out.data(), count);
  EXPECT(out == to);
  int next = 0;
#pragma memcuda launch inout(out)
  ticket<<<blocks(count, 128), 128>>>(&next, out.data(), count);
  EXPECT(next == count && out == std::vector<int>(count, 1));
}

static void addressesAreThoseOfOneDevice() {
  std::vector<const int *> pointers(count);
#pragma memcuda launch
  point<<<blocks(count, 128), 128>>>(pointers.data(), count);
  EXPECT(std::equal(pointers.begin() + 4, pointers.end(), pointers.begin()));
}

/// The footprint of the table takes in the heap behind it, where the parts' own sums then go.
static void sumsInRecycledMemory(const int *(*tableOf)()) {
  std::vector<int> in = numbers(), out(count);
  std::vector<unsigned short> keys(count, 1);
  const int *values = tableOf();
  for (int round = 0; round < 3; ++round) {
    int bins[16] = {}, largest = 0;
#pragma memcuda launch
    lookUp<<<blocks(count, 128), 128>>>(keys.data(), values, out.data(), count);
#pragma memcuda launch
    countResidues<<<blocks(count, 128), 128>>>(in.data(), bins, &largest, count);
    EXPECT(largest == count - 1 && bins[15] == count / 16 && out[count - 1] == 7);
  }
}

static const int *smallTable() {
  static std::vector<int> values(2, 7);
  std::vector<std::vector<int>> litter(300, std::vector<int>(50, 123456));
  return values.data();
}

/// Whatever needs distributed data finds all of it.
static void distributedDataComesTogether() {
  Plate plate, expected;
  std::vector<int> to(Plate::cells), copy(Plate::cells);
  for (int i = 0; i < Plate::cells; ++i)
    to[i] = Plate::cells - 1 - i;
#pragma memcuda data keep(plate.now, plate.next, copy)
  {
    plate.advance(3);
    expected.advanceOnHost(3);
    constexpr int row = Plate::side / 2 * Plate::side;
#pragma memcuda update host(plate.now[row - 8 : 16])
    EXPECT(matches(&plate.now[row - 8], 16, [&](int i) { return expected.now[row - 8 + i]; }));
    plate.now[row] = expected.now[row] = 12345;
#pragma memcuda update device(plate.now[row : 1])
    plate.advance(2);
    expected.advanceOnHost(2);

    EXPECT_SUCCESS(cudaMemcpy(copy.data(), plate.now.data(), Plate::cells * sizeof(int),
                              cudaMemcpyDeviceToDevice));
#pragma memcuda update host(copy)
    EXPECT(copy == expected.now);
#pragma memcuda launch out(plate.now)
    scatter<<<blocks(Plate::cells, 128), 128>>>(to.data(), plate.now.data(), Plate::cells);
    expected.now = to;
    plate.advance(2);
    expected.advanceOnHost(2);
  }
  EXPECT(plate.now == expected.now && plate.next == expected.next);

  // Here the data stays unasked.
  plate.advance(5);
  expected.advanceOnHost(5);
  EXPECT(plate.now == expected.now);
}

int main(int argumentCount, char **) {
  constantsFollow();
  skippedBytesAreLeftAlone();
  sumsAndFlags();
  launchesThatStayWhole();
  distributedDataComesTogether();
  addressesAreThoseOfOneDevice();
  sumsInRecycledMemory(smallTable);
  if (argumentCount == 1 && hasGpu())
    EXPECT(rerun("short of memory", {"MEMCUDA_GPU_MEMORY=8M"}));
  return okWithEveryShare(argumentCount);
}
