// Footprints without clauses, for the ways in which kernels compute addresses.
#include "launch_check.h"

#include <cstdint>

constexpr int width = 301, height = 203, pitch = 320, n = width * height;

__global__ void blur(const int *in, int *out) {
  int x = globalX(), y = globalY(), sum = 0;
  if (x >= width || y >= height)
    return;
  for (int dy = -1; dy <= 1; ++dy)
    for (int dx = -1; dx <= 1; ++dx)
      sum += in[min(max(y + dy, 0), height - 1) * width + min(max(x + dx, 0), width - 1)];
  out[y * pitch + x] = sum;
}

__global__ void transpose(const int *in, int *out, int columns, int rows) {
  if (int x = globalX(), y = globalY(); x < columns && y < rows)
    out[x * rows + y] = in[y * columns + x];
}

__global__ void mirrorRows(const int *in, int *out, int columns, int count) {
  if (int i = globalX(); i < count)
    out[i / columns * columns + (columns - 1 - i % columns)] = in[(i + 5) % count];
}

__global__ void laplace(const int *in, int *out, int side) {
  int x = globalX(), y = globalY(), z = blockIdx.z * blockDim.z + threadIdx.z;
  if (x < 1 || y < 1 || z < 1 || x >= side - 1 || y >= side - 1 || z >= side - 1)
    return;
  int at = (z * side + y) * side + x;
  out[at] = in[at - 1] + in[at + side] + in[at - side * side] + in[at + side * side] + gridDim.z;
}

static void grids() {
  const dim3 tile(32, 8), tiles(blocks(width, 32), blocks(height, 8));
  const int *in = fenced(n);
  std::vector<int> out(pitch * height, -1);
#pragma memcuda launch
  blur<<<tiles, tile>>>(in, out.data());
  EXPECT(matches(out, pitch * height, [](int i) {
    int sum = 0;
    for (int k = 0; k < 9; ++k)
      sum += std::clamp(i / pitch + k / 3 - 1, 0, height - 1) * width +
             std::clamp(i % pitch + k % 3 - 1, 0, width - 1);
    return i % pitch < width ? sum : -1;
  }));

  int *turned = fenced(n);
#pragma memcuda launch
  transpose<<<tiles, tile>>>(in, turned, width, height);
  EXPECT(matches(turned, n, [](int i) { return i % height * width + i / height; }));
#pragma memcuda launch
  mirrorRows<<<blocks(n, 96), 96>>>(in, turned, width, n);
  EXPECT(matches(turned, n, [](int i) { return (i - 2 * (i % width) + width + 4) % n; }));

  constexpr int side = 45, cells = side * side * side;
  int *cube = fenced(cells), *result = fenced(cells);
#pragma memcuda launch
  laplace<<<dim3(3, 12, 23), dim3(16, 4, 2)>>>(cube, result, side);
  EXPECT(matches(result, cells, [](int i) {
    auto inner = [](int index) { return index > 0 && index < side - 1; };
    bool written = inner(i % side) && inner(i / side % side) && inner(i / side / side);
    return written ? 4 * i - 1 + side + 23 : i;
  }));
}

struct Particle {
  double position;
  short charge;
  int speed;
};

struct Swarm {
  int count;
  Particle *particles;
  struct {
    const int *forces[2];
  } fields;
};

__global__ void push(Swarm swarm) {
  if (int i = globalX(); i < swarm.count)
    swarm.particles[i].speed =
        swarm.fields.forces[0][i] * swarm.particles[i].charge - swarm.fields.forces[1][i];
}

static void structs() {
  std::vector<Particle> particles(n, {0.5, 3, 0});
  Swarm swarm = {n - 1, particles.data(), {{fenced(n - 1), fenced(n - 1)}}};
#pragma memcuda launch
  push<<<blocks(n, 128), 128>>>(swarm);
  for (int i = 0; i < n; ++i)
    EXPECT(particles[i].position == 0.5 && particles[i].speed == (i < n - 1 ? 2 * i : 0));
}

__global__ void number(int *begin, const int *end) {
  for (int *at = begin + globalX(); at < end; at += gridDim.x * blockDim.x)
    *at = end - at;
}

__global__ void backwards(const int *end, const int *steps, int *out, int count) {
  if (int i = globalX(); i < count)
    out[i] = end[-1 - steps[i]];
}

__global__ void fillBefore(int *end, int count) {
  if (int i = globalX(); i < count)
    end[-1 - i] = i;
}

__global__ void misalignment(const char *bytes, int *out) {
  *out = reinterpret_cast<uintptr_t>(bytes) % 1024 + bytes[0];
}

__global__ void addPairs(const int *even, int *odd, int count) {
  if (int i = globalX(); i < count)
    odd[2 * i] += even[2 * i];
}

static void pointers() {
  int *values = fenced(n);
#pragma memcuda launch
  number<<<24, 64>>>(values + 7, values + n);
  EXPECT(matches(values, n, [](int i) { return i < 7 ? i : n - i; }));

  // An end pointer has the allocation that it ends.
  std::vector<int> steps = noise(n, n), out(n);
  int *heap = static_cast<int *>(std::malloc(n * sizeof(int)));
  std::iota(heap, heap + n, 0);
  std::string warnings = messagesOf([&] {
#pragma memcuda launch
    backwards<<<blocks(n, 64), 64>>>(heap + n, steps.data(), out.data(), n);
  });
  EXPECT(warnings.empty());
  EXPECT(matches(out, n, [&](int i) { return n - 1 - steps[i]; }));
  std::free(heap);
  std::string error = errorOf([&] {
#pragma memcuda launch
    fillBefore<<<blocks(n + 1, 64), 64>>>(out.data() + n, n + 1);
  });
  EXPECT(mentions(error, {"'end'", "outside its allocation"}));

  alignas(1024) static char bytes[2048];
  for (int offset : {0, 1, 520}) {
    int found = -1;
#pragma memcuda launch
    misalignment<<<1, 1>>>(bytes + offset, &found);
    EXPECT(found == offset);
  }

  int *pairs = fenced(2 * n);
#pragma memcuda launch
  addPairs<<<blocks(n, 256), 256>>>(pairs, pairs + 1, n);
  EXPECT(matches(pairs, 2 * n, [](int i) { return i % 2 ? 2 * i - 1 : i; }));
}

__constant__ int limit;
__constant__ int taps[4];
__device__ int total;
__device__ __managed__ int step = 2;

__global__ void weigh(int *values) {
  if (int i = globalX(); i < limit) {
    values[i] *= taps[i % 4];
    atomicAdd(&total, 1);
  }
}

__global__ void stride(int *values, int count) {
  if (int i = globalX(); i * step < count)
    values[i * step] = -1;
}

__global__ void widenStep() { ++step; }

__device__ int &tickets() {
  static int issued = 10;
  return issued;
}
__global__ void issue(int *ticket) { *ticket = tickets()++; }
__global__ void peek(int *ticket) { *ticket = tickets(); }

static void variables() {
  const int hostTaps[4] = {1, 2, 3, 4};
  int sum = 0;
  EXPECT_SUCCESS(cudaMemcpyToSymbol(taps, hostTaps, sizeof hostTaps));
  for (int count : {n, 1000}) {
    int *values = fenced(count);
    EXPECT_SUCCESS(cudaMemcpyToSymbol(limit, &count, sizeof count));
#pragma memcuda launch
    weigh<<<blocks(2 * n, 128), 128>>>(values);
    EXPECT(matches(values, count, [](int i) { return i * (i % 4 + 1); }));
  }
  EXPECT_SUCCESS(cudaMemcpyFromSymbol(&sum, total, sizeof sum));
  EXPECT(sum == n + 1000);

  EXPECT(step == 2);
  step = 4;
#pragma memcuda launch
  widenStep<<<1, 1>>>();
  EXPECT(step == 5);
  std::vector<int> values(n);
#pragma memcuda launch
  stride<<<blocks(n, 128), 128>>>(values.data(), n);
  EXPECT(matches(values, n, [](int i) { return i % 5 ? 0 : -1; }));

  // There is one static, wherever the launches ask to run.
  int ticket[3] = {};
#pragma memcuda launch device(gpu)
  issue<<<1, 1>>>(ticket);
#pragma memcuda launch device(cpu)
  issue<<<1, 1>>>(ticket + 1);
#pragma memcuda launch device(cpu)
  peek<<<1, 1>>>(ticket + 2);
  EXPECT(ticket[0] == 10 && ticket[1] == 11 && ticket[2] == 12);
}

int main(int argumentCount, char **) {
  grids();
  structs();
  pointers();
  variables();
  return okWithEveryShare(argumentCount);
}
