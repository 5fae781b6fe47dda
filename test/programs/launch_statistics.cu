// What launches move and where they run, as MEMCUDA_STATS reports it. Each scenario is a child run.
// MODES: emulated gpu
#include "statistics.h"

constexpr int n = 1 << 20, grid = n / 256, binCount = 64;
constexpr long bytes = n * sizeof(int);

__global__ void add(const int *a, const int *b, int *sum) {
  sum[globalX()] = a[globalX()] + b[globalX()];
}

__global__ void smooth(const int *in, int *out, int count) {
  if (int i = globalX(); i >= 2 && i < count - 2)
    out[i] = in[i - 2] + in[i + 2];
}

__global__ void twice(int *values, int first, int count) {
  for (int i = globalX(); i < count; i += gridDim.x * blockDim.x)
    values[first + i] *= 2;
}

__global__ void scatter(const int *index, int *to) { to[index[globalX()] ^ 1] = globalX(); }

__global__ void scatterAll(const int *index, int *to) { to[index[globalX()] ^ 1] = -globalX(); }

__global__ void histogram(const int *values, int *bins) {
  atomicAdd(&bins[values[globalX()] & (binCount - 1)], 1);
}

__global__ void lastBlockSums(const int *in, int *parts, unsigned *finished, int *sum) {
  parts[blockIdx.x] = in[blockIdx.x * 256];
  __threadfence();
  if (atomicInc(finished, gridDim.x) != gridDim.x - 1)
    return;
  *sum = 0;
  for (unsigned block = 0; block < gridDim.x; ++block)
    *sum += static_cast<volatile int *>(parts)[block] / 256;
}

__global__ void onCpu(int *out) { out[globalX()] = 1; }
__global__ void onGpu(int *out) { out[globalX()] += 1; }

/// The compiler cannot see into a weak function, so no data stays on the GPU across a call of it.
__attribute__((weak)) void separate(const int *) {}

static void scenario() {
  int *a = fenced(n), *b = fenced(n), *out = fenced(n), bins[binCount] = {};
  for (int round = 0; round < 2; ++round) {
#pragma memcuda launch
    add<<<grid, 256>>>(a, b, out);
    separate(bins);
  }
  EXPECT(matches(out, n, [](int i) { return 2 * i; }));
#pragma memcuda launch
  smooth<<<grid, 256>>>(out, b, n);
  separate(bins);
  EXPECT(matches(b, n, [](int i) { return i < 2 || i >= n - 2 ? i : 4 * i; }));
#pragma memcuda launch
  twice<<<64, 256>>>(out, 1000, n - 3000);
  separate(bins);
  EXPECT(matches(out, n, [](int i) { return i < 1000 || i >= n - 2000 ? 2 * i : 4 * i; }));
#pragma memcuda launch out(out[blockIdx.x * 256 : 256])
  scatter<<<grid, 256>>>(a, out);
  separate(bins);
  EXPECT(matches(out, n, [](int i) { return i ^ 1; }));
#pragma memcuda launch out(out[0 : n])
  scatterAll<<<grid, 256>>>(a, out);
  separate(bins);
  EXPECT(matches(out, n, [](int i) { return -(i ^ 1); }));
#pragma memcuda launch
  histogram<<<grid, 256>>>(a, bins);
  separate(bins);
  EXPECT(matches(bins, binCount, [](int) { return n / binCount; }));

  unsigned finished = 0;
  int sum = 0;
#pragma memcuda launch
  lastBlockSums<<<grid, 1>>>(a, b, &finished, &sum);
  separate(bins);
  EXPECT(sum == grid * (grid - 1) / 2);

#pragma memcuda launch device(cpu)
  onCpu<<<grid, 256>>>(out);
  separate(bins);
#pragma memcuda launch device(gpu)
  onGpu<<<grid, 256>>>(out);
  EXPECT(matches(out, n, [](int) { return 2; }));
}

static void transfers() {
  Statistics run({"MEMCUDA_CHUNK_BYTES=256K"});
  EXPECT(run.total("launches") == 10 && occurrences(run.text, "launch_statistics.cu") == 9);
  EXPECT(run.total("blocks_filtered") == 0 && run.total("blocks_on_other_ranks") == 0);
  EXPECT(run.total("blocks_on_cpu") == grid && run.total("blocks_on_gpu") == 8 * grid + 64);
  EXPECT(run.total("peak_gpu_bytes") >= 3 * bytes && run.total("peak_gpu_bytes") < 4 * bytes);

  // Each byte moves once, and none that is overwritten or lies outside the footprint.
  EXPECT(run.of("add", "launches") == 2 && run.moved("add", 4 * bytes, 2 * bytes));
  EXPECT(run.of("smooth", "chunks") >= 16 && run.moved("smooth", bytes, bytes - 16));
  EXPECT(run.moved("twice", bytes - 12000, bytes - 12000));
  EXPECT(run.moved("scatter", bytes, bytes) && run.moved("scatterAll", bytes, bytes));
  EXPECT(run.moved("histogram", bytes + 4 * binCount, 4 * binCount));
  EXPECT(run.moved("onCpu", 0, 0) && run.of("lastBlockSums", "chunks") == 1);
}

static void shares() {
  Statistics split({"MEMCUDA_CPU_SHARE=0.25"});
  EXPECT(split.ran("smooth", grid / 4 * 3, grid / 4) && split.ran("lastBlockSums", grid, 0));
  EXPECT(split.ran("onCpu", 0, grid) && split.ran("onGpu", grid, 0));
  Statistics cpu({"MEMCUDA_CPU_SHARE=1", "MEMCUDA_THREADS=3"});
  EXPECT(cpu.total("blocks_on_gpu") == grid && cpu.ran("onGpu", grid, 0));
  Statistics none({"MEMCUDA_GPU=none"});
  EXPECT(none.total("blocks_on_gpu") == 0 && none.total("peak_gpu_bytes") == 0);
}

static void largerThanTheGpu() {
  Statistics run({"MEMCUDA_GPU_MEMORY=1M"});
  EXPECT(run.total("peak_gpu_bytes") <= 1 << 20);
  EXPECT(run.ran("add", 2 * grid, 0) && run.moved("add", 4 * bytes, 2 * bytes));
  for (const char *kernel : {"smooth", "scatter", "histogram"})
    EXPECT(run.ran(kernel, grid, 0));
}

int main(int argumentCount, char **) {
  if (argumentCount > 1)
    return scenario(), 0;
  transfers();
  shares();
  largerThanTheGpu();
  std::string table = messagesOf([] { EXPECT(rerun("scenario", {"MEMCUDA_STATS=-"})); });
  EXPECT(mentions(table, {"to GPU", "launch_statistics.cu:", "histogram", "total"}));
  return ok();
}
