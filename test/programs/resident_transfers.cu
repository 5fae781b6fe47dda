// What moves, and how much GPU memory is used, when data stays or does not fit. Each scenario is a
// child run that checks its own results.
// MODES: emulated gpu
#include "statistics.h"

constexpr int n = 1 << 20, grid = n / 256;
constexpr long bytes = n * sizeof(int);

__global__ void increment(int *values) { ++values[globalX()]; }

__global__ void addTo(const int *in, int *out) { out[globalX()] = in[globalX()] + 1; }

__global__ void smooth(const int *in, int *out, int count) {
  if (int i = globalX(); i >= 1 && i < count - 1)
    out[i] = in[i - 1] + in[i + 1];
}

__global__ void strideAdd(const int *in, int *out, int count) {
  for (int i = globalX(); i < count; i += gridDim.x * blockDim.x)
    out[i] = in[i] + 1;
}

static void launchIncrement(int *values) {
#pragma memcuda launch
  increment<<<grid, 256>>>(values);
}

/// The compiler cannot see through this, so only directives keep data across it.
static void (*volatile incrementAll)(int *) = launchIncrement;

static void overlappingRegions() {
  int *values = fenced(n);
#pragma memcuda data keep(values[0 : n / 2])
#pragma memcuda data keep(values[n / 4 : n - n / 4])
  for (int step = 0; step < 10; ++step)
    incrementAll(values);
  EXPECT(matches(values, n, [](int i) { return i + 10; }));
}

static void updates() {
  int *values = fenced(n);
  memcuda::map(values, n);
  for (int step = 0; step < 10; ++step) {
    incrementAll(values);
    // The second finds nothing stale.
    memcuda::update_host(values + 100, 2);
    memcuda::update_host(values + 100, 1);
    EXPECT(values[101] == 102 + step);
    values[7] = 0;
    memcuda::update_device(values + 7, 1);
  }
  memcuda::unmap(values, n);
  EXPECT(matches(values, n, [](int i) { return i == 7 ? 0 : i + 10; }));
}

static void scratchAndDiscard() {
  int *in = fenced(n), *between = fenced(n), *out = fenced(n);
#pragma memcuda map keep(in[0 : n])
  incrementAll(in);
#pragma memcuda data scratch(between[0 : n])
  {
    incrementAll(between);
    EXPECT_SUCCESS(cudaMemcpy(between, in, bytes, cudaMemcpyDeviceToDevice));
#pragma memcuda launch
    addTo<<<grid, 256>>>(between, out);
  }
#pragma memcuda unmap discard(in[0 : n])
  EXPECT(matches(out, n, [](int i) { return i + 2; }));
}

/// The usual Jacobi loop of a program that has only just been ported.
static void halfPortedLoop() {
  std::vector<int> now(n), next(n);
  now[n / 2] = 1;
  for (int step = 0; step < 20; ++step) {
    cudaMemset(next.data(), 0, bytes);
#pragma memcuda launch
    smooth<<<grid, 256>>>(now.data(), next.data(), n);
    cudaMemcpy(now.data(), next.data(), bytes, cudaMemcpyDeviceToDevice);
  }
  EXPECT(now[n / 2] == 184756 && now[n / 2 + 20] == 1 && now == next);
}

static void moreThanFits() {
  constexpr int arrays = 6;
  int *values = fenced(arrays * n);
#pragma memcuda data keep(values[0 : arrays * n])
  for (int round = 0; round < 3; ++round)
    for (int array = 0; array < arrays; ++array)
      for (int step = 0; step < 5; ++step)
        incrementAll(values + array * n);
  EXPECT(matches(values, arrays * n, [](int i) { return i + 15; }));
}

static void oneLaunchTooLarge() {
  constexpr int count = 8 * n;
  int *in = fenced(count), *out = fenced(count), *small = fenced(n);
#pragma memcuda data keep(in[0 : count], out[0 : count], small[0 : n])
  {
    incrementAll(small);
    incrementAll(in);
#pragma memcuda launch
    smooth<<<count / 256, 256>>>(in, out, count);
    incrementAll(small);
  }
  EXPECT(matches(small, n, [](int i) { return i + 2; }));
  EXPECT(matches(out + 1, count - 2, [](int i) { return 2 * (i + 1) + (i < n) + (i + 2 < n); }));
#pragma memcuda launch
  strideAdd<<<64, 256>>>(out, in, count);
  EXPECT(matches(in, count, [&](int i) { return out[i] + 1; }));
}

static void pinnedRoutes() {
  memcuda::vector<int> in(n), out(n);
  for (int round = 0; round < 6; ++round) {
    std::iota(in.begin(), in.end(), round);
#pragma memcuda launch
    addTo<<<grid, 256>>>(in.data(), out.data());
    EXPECT(matches(out, n, [&](int i) { return i + round + 1; }));
  }
}

int main(int argumentCount, char **arguments) {
  const std::pair<std::string, void (*)()> scenarios[] = {
      {"regions", overlappingRegions}, {"updates", updates},      {"scratch", scratchAndDiscard},
      {"ported", halfPortedLoop},      {"evicted", moreThanFits}, {"large", oneLaunchTooLarge},
      {"pinned", pinnedRoutes}};
  for (const auto &[name, scenario] : scenarios)
    if (argumentCount > 1 && name == arguments[1])
      return scenario(), 0;
  auto moved = [](const Statistics &run) {
    return std::pair(run.total("bytes_to_gpu"), run.total("bytes_from_gpu"));
  };

  EXPECT(moved(Statistics({}, "regions")) == std::pair(bytes, bytes));
  EXPECT(moved(Statistics({}, "updates")) == std::pair(bytes + 9 * 4, bytes + 9 * 8 - 4));
  EXPECT(moved(Statistics({}, "scratch")) == std::pair(bytes, bytes));
  auto [up, down] = moved(Statistics({}, "ported"));
  EXPECT(up <= bytes + 16 && down <= 2 * bytes);

  // An array stays for its five steps, and then makes way.
  Statistics evicted({"MEMCUDA_GPU_MEMORY=14M"}, "evicted");
  EXPECT(evicted.total("peak_gpu_bytes") <= 14 << 20 && evicted.total("blocks_on_cpu") == 0);
  EXPECT(moved(evicted).first > 6 * bytes && moved(evicted).first <= 18 * bytes);
  Statistics large({"MEMCUDA_GPU_MEMORY=14M"}, "large");
  EXPECT(large.total("peak_gpu_bytes") <= 14 << 20 && large.total("blocks_on_cpu") == 0);

  Statistics pinned({"MEMCUDA_CHUNK_BYTES="}, "pinned");
  EXPECT(moved(pinned) == std::pair(6 * bytes, 6 * bytes));
  return ok();
}
