// What the audio programs share: filters, and the samples that a frame needs from the one before.
#pragma once

#include <cmath>
#include <cstddef>
#include <vector>

namespace media {

constexpr double pi = 3.14159265358979323846;

inline unsigned blocksFor(size_t threads, unsigned perBlock = 256) {
  return (threads + perBlock - 1) / perBlock;
}

/// `joined` gets the `kept` samples of `history`, and then the frame's.
template <class Sample>
__global__ void prependHistory(const float *history, const Sample *frame, float *joined, int kept,
                               int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count)
    joined[kept + i] = frame[i];
  if (i < kept)
    joined[i] = history[i];
}

static __global__ void keepHistory(const float *joined, float *history, int kept, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < kept)
    history[i] = joined[count + i];
}

/// A windowed sinc. The cutoff is a fraction of the sampling rate.
inline std::vector<float> lowPass(int taps, double cutoff) {
  std::vector<float> filter(taps);
  for (int tap = 0; tap < taps; ++tap) {
    double time = tap - (taps - 1) / 2.0;
    double ideal = time == 0 ? 2 * cutoff : std::sin(2 * pi * cutoff * time) / (pi * time);
    filter[tap] = static_cast<float>(ideal * (0.54 - 0.46 * std::cos(2 * pi * tap / (taps - 1))));
  }
  return filter;
}

} // namespace media
