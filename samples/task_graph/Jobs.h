// Four kinds of job, each a chain of four launches. Between them they have kernels that fill the
// GPU, kernels that leave most of it idle, and kernels that do little with many bytes.
#pragma once

#include "../tiled_product/TiledProduct.h"

#include <cstddef>
#include <vector>

__global__ void blur(const float *in, float *out, int side) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  float sum = 0;
  for (int dy = -1; dy <= 1; ++dy)
    for (int dx = -1; dx <= 1; ++dx)
      sum += in[min(max(y + dy, 0), side - 1) * side + min(max(x + dx, 0), side - 1)];
  out[y * side + x] = sum / 9;
}

__global__ void sharpen(const float *original, const float *blurred, float *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = 2 * original[i] - blurred[i];
}

__global__ void scaleAndAdd(float factor, const float *x, const float *y, float *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = factor * x[i] + y[i];
}

/// Each thread follows one driven spring, which gets stiffer as it stretches.
__global__ void swing(const float *drive, const float *start, float *end, int steps) {
  constexpr float tick = 1e-3f;
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float place = start[i], speed = 0;
  for (int step = 0; step < steps; ++step) {
    speed += tick * (drive[i] - speed - place - place * place * place);
    place += tick * speed;
  }
  end[i] = place;
}

enum class Kind { Image, Matrix, Springs, Vectors };
constexpr int launchesPerJob = 4;

/// A job reads two arrays, passes its values through two more, and writes one. All have `count`
/// elements, and begin `offset` elements into their pools.
struct Job {
  Kind kind;
  int side;
  size_t count;
  size_t offset;

  int inputs() const { return kind == Kind::Image ? 1 : 2; }
};

struct Pools {
  const float *first;
  const float *second;
  float *ping;
  float *pong;
  float *result;
};

/// `shrink` divides each side, and is a power of two up to 32.
inline std::vector<Job> makeJobs(const std::vector<Kind> &kinds, int count, int shrink) {
  std::vector<Job> jobs;
  size_t offset = 0;
  for (int number = 0; number < count; ++number) {
    Kind kind = kinds[number % kinds.size()];
    int side = (kind == Kind::Matrix ? 1024 : 2048) / shrink;
    size_t elements = kind == Kind::Springs ? 4096 : size_t{1} * side * side;
    jobs.push_back({kind, side, elements, offset});
    offset += elements;
  }
  return jobs;
}

inline size_t elementsOf(const std::vector<Job> &jobs) {
  return jobs.back().offset + jobs.back().count;
}

/// Matrices get small values, so that their products stay near 1.
inline void fillInputs(const std::vector<Job> &jobs, float *first, float *second) {
  for (const Job &job : jobs) {
    float unit = job.kind == Kind::Matrix ? 0.02f / static_cast<float>(job.side) : 0.01f;
    for (size_t i = job.offset; i < job.offset + job.count; ++i) {
      first[i] = static_cast<float>(i * 7 % 101) * 0.01f;
      second[i] = static_cast<float>(i * 13 % 103) * unit;
    }
  }
}

/// `launch(kernel, grid, block, arguments...)` starts a kernel.
template <class Launch> void runJob(const Job &job, const Pools &pools, Launch launch) {
  const float *first = pools.first + job.offset, *second = pools.second + job.offset;
  float *ping = pools.ping + job.offset, *pong = pools.pong + job.offset;
  float *result = pools.result + job.offset;
  const float *from[launchesPerJob] = {first, ping, pong, ping};
  float *to[launchesPerJob] = {ping, pong, ping, result};
  int side = job.side, blocks = static_cast<int>(job.count / 256);

  for (int step = 0; step < launchesPerJob; ++step) {
    if (job.kind == Kind::Matrix)
      launch(multiplyTiled, tileGrid(side, side), tileBlock(), from[step], second, to[step], side,
             side);
    else if (job.kind == Kind::Springs)
      launch(swing, blocks, 256, second, from[step], to[step], side * side / 100);
    else if (job.kind == Kind::Vectors)
      launch(scaleAndAdd, blocks, 256, 0.5f, from[step], second, to[step]);
    else if (step + 1 < launchesPerJob)
      launch(blur, dim3(side / 32, side / 8), dim3(32, 8), from[step], to[step], side);
    else
      launch(sharpen, blocks, 256, first, from[step], to[step]);
  }
}

struct Annotated {
  template <class... Parameters, class... Arguments>
  void operator()(void (*kernel)(Parameters...), dim3 grid, dim3 block,
                  Arguments... arguments) const {
#pragma memcuda launch
    kernel<<<grid, block>>>(arguments...);
  }
};
