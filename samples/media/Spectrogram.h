// An FFT spectrogram: the loudness of each frequency, in windows that overlap by half.
#pragma once

#include "Signals.h"

#include <cstdint>

namespace media {

constexpr int windowBits = 10;
constexpr int windowLength = 1 << windowBits;
constexpr int hop = windowLength / 2;

/// A block of `hop` threads takes one window, and gives the power of its first `hop` frequencies.
static __global__ void transformWindows(const float *samples, float *power) {
  __shared__ float real[windowLength], imaginary[windowLength];
  int thread = threadIdx.x;
  for (int half = 0; half < 2; ++half) {
    int i = half * hop + thread;
    unsigned place = __brev(i) >> (32 - windowBits);
    float hann = 0.5f - 0.5f * cospif(static_cast<float>(i) / hop);
    real[place] = hann * samples[blockIdx.x * hop + i];
    imaginary[place] = 0;
  }
  for (int span = 1; span < windowLength; span *= 2) {
    __syncthreads();
    int offset = thread & (span - 1), low = 2 * (thread - offset) + offset, high = low + span;
    float turn = -static_cast<float>(offset) / static_cast<float>(span);
    float cosine = cospif(turn), sine = sinpif(turn);
    float x = cosine * real[high] - sine * imaginary[high];
    float y = cosine * imaginary[high] + sine * real[high];
    real[high] = real[low] - x;
    imaginary[high] = imaginary[low] - y;
    real[low] += x;
    imaginary[low] += y;
  }
  __syncthreads();
  power[blockIdx.x * hop + thread] =
      real[thread] * real[thread] + imaginary[thread] * imaginary[thread];
}

/// Half a decibel a step, up to a sine of full scale.
inline __host__ __device__ uint8_t shadeOf(float power) {
  constexpr float fullScale = 32768.f * windowLength / 4;
  return static_cast<uint8_t>(
      fminf(fmaxf(255 + 20 * log10f(power / (fullScale * fullScale) + 1e-9f), 0), 255));
}

static __global__ void shade(const float *power, uint8_t *shades, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count)
    shades[i] = shadeOf(power[i]);
}

/// A frame's `samples` are a multiple of the hop.
struct Spectrogram {
  using In = int16_t;
  using Out = uint8_t;

  size_t inputs() const { return samples; }
  size_t outputs() const { return samples; }

  template <class Read, class Write> void run(Read &read, Write &write) const {
    std::vector<int16_t> sound(samples);
    std::vector<float> history(hop), joined(hop + samples), power(samples);
    std::vector<uint8_t> shades(samples);
#pragma memcuda pipeline buffer(sound, joined, power, shades)
    for (;;) {
      size_t got = 0;
#pragma memcuda stage out(sound)
      {
        got = read(sound.data());
        if (got == 0)
          break;
      }
#pragma memcuda launch tune
      prependHistory<<<blocksFor(samples), 256>>>(history.data(), sound.data(), joined.data(), hop,
                                                  samples);
#pragma memcuda launch
      keepHistory<<<blocksFor(hop), 256>>>(joined.data(), history.data(), hop, samples);
#pragma memcuda launch
      transformWindows<<<samples / hop, hop>>>(joined.data(), power.data());
#pragma memcuda launch tune
      shade<<<blocksFor(samples), 256>>>(power.data(), shades.data(), samples);
#pragma memcuda stage in(shades)
      write(shades.data(), got);
    }
  }

  int samples;
};

} // namespace media
