#pragma once

#include <cmath>
#include <utility>
#include <vector>

constexpr float diffusivity = 0.2f;
constexpr int stepsPerResidual = 50;

/// One time step on a square plate, whose edges keep their temperature.
__global__ void diffuse(const float *now, float *next, int side) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= side || y >= side)
    return;
  int i = y * side + x;
  float flow = 0;
  if (x > 0 && y > 0 && x < side - 1 && y < side - 1)
    flow = now[i - 1] + now[i + 1] + now[i - side] + now[i + side] - 4 * now[i];
  next[i] = now[i] + diffusivity * flow;
}

__global__ void findLargestChange(const float *before, const float *after, int side,
                                  float *largest) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  if (x >= side)
    return;
  float change = 0;
  for (int y = blockIdx.y; y < side; y += gridDim.y)
    change = fmaxf(change, fabsf(after[y * side + x] - before[y * side + x]));
  // Floats that are not negative compare as their bits do.
  atomicMax(reinterpret_cast<int *>(largest), __float_as_int(change));
}

/// Returns whichever of the two arrays ends up with the result. No directive says that they may
/// stay on the GPU: the compiler sees that the loop's host code reads only the residual.
template <class Report>
float *solveHeat(float *now, float *next, int side, int steps, Report &&report) {
  dim3 tiles((side + 63) / 64, (side + 3) / 4), tile(64, 4), strips((side + 255) / 256, 32);
  for (int step = 1; step <= steps; ++step) {
#pragma memcuda launch
    diffuse<<<tiles, tile>>>(now, next, side);
    std::swap(now, next);

    if (step % stepsPerResidual == 0) {
      float residual = 0;
#pragma memcuda launch
      findLargestChange<<<strips, 256>>>(next, now, side, &residual);
      report(step, residual);
    }
  }
  return now;
}

/// A pattern of warm and cold spots, which keeps its shape and fades at a known rate.
class Spots {
public:
  explicit Spots(int side) : wave(side) {
    int spotsAcross = side / 32 + 1;
    double angle = M_PI * spotsAcross / (side - 1);
    for (int i = 0; i < side; ++i)
      wave[i] = std::sin(angle * i);
    fading = 1 - 4 * diffusivity * (1 - std::cos(angle));
  }

  float at(int x, int y) const { return wave[x] * wave[y]; }
  float shareLeftAfter(int steps) const { return std::pow(fading, steps); }

private:
  std::vector<float> wave;
  double fading;
};
