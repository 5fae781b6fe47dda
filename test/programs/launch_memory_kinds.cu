// Every kind of memory, as input and as output, with and without `async`.
#include "launch_check.h"

constexpr int n = 40 * pageBytes / sizeof(int);
constexpr size_t bytes = n * sizeof(int);

__global__ void addTo(const int *in, int *out, int amount, int count) {
  if (int i = globalX(); i < count)
    out[i] = in[i] + amount;
}

__global__ void raiseOdd(int *values, int count) {
  if (int i = globalX(); i < count && values[i] % 2 != 0)
    values[i] += 2;
}

__global__ void countDown(int *begin, const int *end) {
  for (int *at = begin + globalX(); at < end; at += gridDim.x * blockDim.x)
    *at = end - at;
}

__global__ void numberFromOne(int *values, int count) {
  if (int i = globalX() + 1; i <= count)
    values[i] = i;
}

static std::vector<int> contents(const int *memory) {
  std::vector<int> copy(n);
  // One copy must not span two registrations.
  for (int at = 0; at < n; at += n / 4)
    EXPECT_SUCCESS(cudaMemcpy(copy.data() + at, memory + at, bytes / 4, cudaMemcpyDefault));
  return copy;
}

/// An array of which the given quarters are registered, each on its own.
static int *registered(std::initializer_list<int> quarters) {
  int *memory = fenced(n);
  for (int quarter : quarters)
    EXPECT_SUCCESS(cudaHostRegister(memory + quarter * n / 4, bytes / 4, cudaHostRegisterDefault));
  return memory;
}

static void everyPair(const std::vector<int *> &kinds) {
  int *source = fenced(n), amount = 0;
  EXPECT(mprotect(source, bytes, PROT_READ) == 0);
  for (int *first : kinds) {
#pragma memcuda launch
    addTo<<<blocks(n, 256), 256>>>(source, first, 0, n);
    for (int *second : kinds) {
      if (first == second)
        continue;
      amount += 2;
      if (amount % 4 == 0) {
#pragma memcuda launch
        addTo<<<blocks(n, 256), 256>>>(first, second, amount, n);
#pragma memcuda launch
        raiseOdd<<<blocks(n, 256), 256>>>(second, n);
      } else {
#pragma memcuda launch async
        addTo<<<blocks(n, 256), 256>>>(first, second, amount, n);
#pragma memcuda launch async
        raiseOdd<<<blocks(n, 256), 256>>>(second, n);
        EXPECT_SUCCESS(cudaStreamSynchronize(nullptr));
      }
      EXPECT(matches(contents(second), n, [&](int i) { return i + amount + i % 2 * 2; }));
    }
  }
}

/// Pointers at and beyond the edge of an array belong to it, whatever lies there.
static void edges(int *memory) {
#pragma memcuda launch
  countDown<<<16, 128>>>(memory, memory + n);
  EXPECT(matches(contents(memory), n, [](int i) { return n - i; }));
#pragma memcuda launch
  numberFromOne<<<blocks(n, 256), 256>>>(memory - 1, n);
  EXPECT(matches(contents(memory), n, [](int i) { return i + 1; }));
}

__global__ void multiply(const int *a, const int *b, int *product) {
  product[globalX()] = a[globalX()] * b[globalX()];
}

static void adjacentInputs() {
  int *memory = registered({0, 1});
  std::vector<int> product(n / 4);
#pragma memcuda launch
  multiply<<<n / 4 / 256, 256>>>(memory, memory + n / 4, product.data());
  EXPECT(matches(product, n / 4, [](int i) { return i * (i + n / 4); }));
}

int main(int argumentCount, char **) {
  static int global[n];
  int stack[n], *pinned = nullptr, *managed = nullptr, *device = nullptr;
  std::vector<int> heap(n);
  EXPECT_SUCCESS(cudaMallocHost(&pinned, bytes));
  EXPECT_SUCCESS(cudaMallocManaged(&managed, bytes));
  EXPECT_SUCCESS(cudaMalloc(&device, bytes));
  std::vector<int *> kinds = {global,  stack,  heap.data(),     fenced(n),      pinned,
                              managed, device, registered({0}), registered({2})};
  everyPair(kinds);
  for (int *memory : kinds)
    edges(memory);
  adjacentInputs();
  return okWithEveryShare(argumentCount);
}
