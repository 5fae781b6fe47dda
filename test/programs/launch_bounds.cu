// Where a footprint ends: bounds in memory, reads and writes past an array, clauses, and accesses
// that nothing bounds. Those get warnings at compile time too.
// FLAGS: -w
#include "launch_check.h"

#include <atomic>
#include <thread>

constexpr int n = 50 * pageBytes / sizeof(int);

__global__ void negateFirst(const int *count, int *values) {
  if (int i = globalX(); i < *count)
    values[i] = -values[i];
}

__global__ void markChosen(const int *label, int *out, int count) {
  if (int i = globalX(); i < count && label[i] == 1)
    out[i] = -7;
}

static void dataDependent() {
  // A bound in host memory is read at the launch; one in managed memory is not.
  int onHost = n, *managed = nullptr;
  EXPECT_SUCCESS(cudaMallocManaged(&managed, sizeof(int)));
  *managed = n;
  for (const int *count : {&onHost, managed}) {
    int *values = fenced(n);
#pragma memcuda launch
    negateFirst<<<blocks(3 * n, 256), 256>>>(count, values);
    EXPECT(matches(values, n, [](int i) { return -i; }));
  }

  // Every second page is read-only, and another thread counts in an element that is not chosen.
  constexpr int perPage = pageBytes / sizeof(int), busy = 2 * perPage + 1;
  auto isChosen = [](int i) { return i / perPage % 2 == 0 && i % 2 == 0; };
  std::vector<int> label(n);
  int *out = fenced(n);
  for (int i = 0; i < n; ++i)
    label[i] = isChosen(i);
  for (int i = perPage; i < n; i += 2 * perPage)
    EXPECT(mprotect(out + i, pageBytes, PROT_READ) == 0);
  std::atomic<bool> done = false;
  int added = 0;
  std::thread neighbour([&] {
    for (; !done; ++added, std::this_thread::yield())
      __atomic_fetch_add(out + busy, 1, __ATOMIC_RELAXED);
  });
  for (int round = 0; round < 10; ++round)
#pragma memcuda launch
    markChosen<<<blocks(n, 256), 256>>>(label.data(), out, n);
  done = true;
  neighbour.join();
  EXPECT(matches(out, n, [&](int i) { return isChosen(i) ? -7 : i + (i == busy ? added : 0); }));
}

/// Reads `reach` elements past the end, and ignores them.
__global__ void peekAhead(const int *in, int *out, int count, int reach) {
  if (int i = globalX(); i < count) {
    int ahead = *static_cast<const volatile int *>(in + i + reach);
    out[i] = in[i] + (i + reach < count ? ahead : 0);
  }
}

/// Like a container, it owns its elements.
struct FencedArray {
  int *data() const { return elements; }
  size_t size() const { return n; }
  size_t capacity() const { return n; }
  int *elements = fenced(n);
};

__global__ void fill(int *out, int count) {
  if (int i = globalX(); i < count)
    out[i] = 1;
}

static void pastTheEnd() {
  FencedArray array;
  const int *in = fenced(n);
  std::vector<int> out(n);
  auto expectPeeked = [&](const std::string &warning, const char *limit, int reach) {
    EXPECT(mentions(warning, {"launch_bounds.cu:", "reads", "'in'", limit}));
    EXPECT(matches(out, n, [&](int i) { return i + reach < n ? 2 * i + reach : i; }));
    out.assign(n, 0);
  };
  // This reach ends in the readable pages behind the guard page.
  constexpr int far = 1500;
  auto withClause = [&] {
#pragma memcuda launch in(in[0 : n])
    peekAhead<<<blocks(n, 256), 256>>>(in, out.data(), n, far);
  };
  auto withAllocation = [&] {
#pragma memcuda launch
    peekAhead<<<blocks(n, 256), 256>>>(array.data(), out.data(), n, 1);
  };
  auto withNeither = [&] {
#pragma memcuda launch
    peekAhead<<<blocks(n, 256), 256>>>(in, out.data(), n, 3);
  };
  expectPeeked(onlyWarningOf(withClause), "outside its section", far);
  expectPeeked(onlyWarningOf(withAllocation), "outside", 1);
  expectPeeked(onlyWarningOf(withNeither), "outside mapped memory", 3);

  int *raw = fenced(n);
  auto pastAllocation = [&] {
#pragma memcuda launch
    fill<<<blocks(n + 1, 256), 256>>>(out.data(), n + 1);
  };
  auto pastClause = [&] {
#pragma memcuda launch out(raw[0 : n - 1])
    fill<<<blocks(n, 256), 256>>>(raw, n);
  };
  auto pastMapping = [&] {
#pragma memcuda launch
    fill<<<blocks(n + 1, 256), 256>>>(raw, n + 1);
  };
  EXPECT(mentions(errorOf(pastAllocation), {"writes", "'out'", "outside its allocation"}));
  EXPECT(mentions(errorOf(pastClause), {"writes", "'out'", "outside its section"}));
  EXPECT(mentions(errorOf(pastMapping), {"writes", "'out'", "outside mapped memory"}));
  EXPECT(out[0] == 0 && raw[0] == 0);

  auto fillNull = [](int count) {
#pragma memcuda launch
    fill<<<1, 32>>>(nullptr, count);
  };
  fillNull(0);
  EXPECT(mentions(errorOf([&] { fillNull(1); }), {"'out' is null"}));
}

__global__ void gather(const int *index, const int *from, int *to) {
  to[globalX()] = from[index[globalX()]];
}

__global__ void scatter(const int *index, int *to) { to[index[globalX()]] = -globalX(); }

__global__ void tally(const int *index, int *bins) { atomicAdd(bins + index[globalX()], 1); }

static void unbounded() {
  std::vector<int> index = noise(n, n), table = noise(n, 99, 2), out(n);
  const int *from = fenced(n);
  auto quietly = [&] {
#pragma memcuda launch
    gather<<<n / 256, 256>>>(index.data(), table.data(), out.data());
    EXPECT(matches(out, n, [&](int i) { return table[index[i]]; }));
#pragma memcuda launch in(from[0 : n])
    gather<<<n / 256, 256>>>(index.data(), from, out.data());
    EXPECT(out == index);
  };
  EXPECT(messagesOf(quietly).empty());

  auto gatherInto = [&](int *to) {
#pragma memcuda launch
    gather<<<n / 256, 256>>>(index.data(), from, to);
  };
  out.assign(n, 0);
  EXPECT(mentions(onlyWarningOf([&] { gatherInto(out.data()); }), {"in place", "'from'"}));
  EXPECT(out == index);
  int *device = nullptr;
  EXPECT_SUCCESS(cudaMalloc(&device, n * sizeof(int)));
  if (hasGpu())
    EXPECT(mentions(errorOf([&] { gatherInto(device); }), {"'from'", "'to' is device memory"}));
}

static void sections() {
  // It permutes each block's elements among themselves.
  std::vector<int> index(n);
  for (int i = 0; i < n; ++i)
    index[i] = i ^ 85;
  auto isScattered = [&](const int *to) { return matches(to, n, [](int i) { return -(i ^ 85); }); };
  int *whole = fenced(n), *perBlock = fenced(n), *bins = fenced(n + 9), *tooShort = fenced(n - 1);
#pragma memcuda launch out(whole[0 : n])
  scatter<<<n / 256, 256>>>(index.data(), whole);
#pragma memcuda launch out(perBlock[blockIdx.x * blockDim.x : blockDim.x])
  scatter<<<n / 256, 256>>>(index.data(), perBlock);
  EXPECT(isScattered(whole) && isScattered(perBlock));
#pragma memcuda launch inout(bins[0 : n + 9])
  tally<<<n / 256, 256>>>(index.data(), bins);
  EXPECT(matches(bins, n + 9, [](int i) { return i + (i < n); }));

  auto promiseTooMuch = [&] {
#pragma memcuda launch out(tooShort[0 : n])
    scatter<<<n / 256, 256>>>(index.data(), tooShort);
  };
  EXPECT(mentions(errorOf(promiseTooMuch), {"'to'", "outside mapped memory"}));
}

__global__ void link(int *nodes, int **links) { links[globalX()] = nodes + globalX(); }

__global__ void follow(int *const *links) { *links[globalX()] += 1; }

static void storedPointers() {
  std::vector<int> nodes(256);
  std::vector<int *> links(256);
  auto store = [&] {
#pragma memcuda launch
    link<<<4, 64>>>(nodes.data(), links.data());
  };
  EXPECT(mentions(onlyWarningOf(store), {"in place", "'nodes'"}));
  EXPECT(links[0] == &nodes[0] && links[255] == &nodes[255]);
  auto followToHost = [&] {
#pragma memcuda launch
    follow<<<4, 64>>>(links.data());
  };
  EXPECT(mentions(onlyWarningOf(followToHost), {"in place", "loaded from argument 'links'"}));
  EXPECT(nodes == std::vector<int>(256, 2));

  // A table of device pointers needs no bound, however long it is.
  constexpr int many = 5 << 18;
  int *device = nullptr;
  std::vector<int> result(many);
  EXPECT_SUCCESS(cudaMalloc(&device, many * sizeof(int)));
  EXPECT_SUCCESS(cudaMemset(device, 0, many * sizeof(int)));
  links.resize(many);
  std::iota(links.begin(), links.end(), device);
  auto followToDevice = [&] {
#pragma memcuda launch
    follow<<<many / 256, 256>>>(links.data());
  };
  EXPECT(messagesOf(followToDevice).empty());
  EXPECT_SUCCESS(cudaMemcpy(result.data(), device, many * sizeof(int), cudaMemcpyDefault));
  EXPECT(result == std::vector<int>(many, 1));
}

int main(int argumentCount, char **) {
  dataDependent();
  pastTheEnd();
  unbounded();
  sections();
  storedPointers();
  return okWithEveryShare(argumentCount);
}
