// A filter bank: eight octaves are separated, each is levelled by its own gain and softly limited,
// and they are added up again.
#pragma once

#include "Signals.h"

#include <array>

namespace media {

constexpr int bandCount = 8;
constexpr int bandTaps = 65;

/// Samples of several channels are interleaved. `joined` starts with the filters' history.
static __global__ void separateBands(const float *joined, const float *filters, float *bands,
                                     int channels, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, band = blockIdx.y * blockDim.y + threadIdx.y;
  if (i >= count)
    return;
  float sum = 0;
  for (int tap = 0; tap < bandTaps; ++tap)
    sum += filters[band * bandTaps + tap] * joined[i + tap * channels];
  bands[band * count + i] = sum;
}

/// It leaves a band alone up to this level.
inline __host__ __device__ float limited(float sample) {
  constexpr float knee = 0.75f;
  float excess = fmaxf(fabsf(sample) - knee, 0);
  return sample - copysignf(excess - excess / (1 + excess / (1 - knee)), sample);
}

static __global__ void mixBands(const float *bands, const float *gains, float *sound, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count)
    return;
  float sum = 0;
  for (int band = 0; band < bandCount; ++band)
    sum += limited(gains[band] * bands[band * count + i]);
  sound[i] = sum;
}

/// With all gains at 1 it only delays the sound, by `delay` samples of each channel.
struct FilterBank {
  using In = float;
  using Out = float;

  static constexpr int delay = bandTaps / 2;

  /// Each is the difference of two low passes, from the lowest band up.
  static std::vector<float> makeFilters() {
    std::vector<float> filters, below(bandTaps);
    for (int band = 0; band < bandCount; ++band) {
      std::vector<float> upTo = lowPass(bandTaps, std::ldexp(1.0, band - bandCount));
      for (int tap = 0; tap < bandTaps; ++tap)
        filters.push_back(upTo[tap] - below[tap]);
      below = upTo;
    }
    return filters;
  }

  size_t inputs() const { return samples; }
  size_t outputs() const { return samples; }
  int kept() const { return (bandTaps - 1) * channels; }

  template <class Read, class Write> void run(Read &read, Write &write) const {
    const std::vector<float> filters = makeFilters();
    std::vector<float> sound(samples), history(kept()), joined(kept() + samples);
    std::vector<float> bands(size_t{bandCount} * samples), mixed(samples);
#pragma memcuda pipeline buffer(sound, joined, bands, mixed)
    for (;;) {
      size_t got = 0;
#pragma memcuda stage out(sound)
      {
        got = read(sound.data());
        if (got == 0)
          break;
      }
#pragma memcuda launch tune
      prependHistory<<<blocksFor(samples), 256>>>(history.data(), sound.data(), joined.data(),
                                                  kept(), samples);
#pragma memcuda launch
      keepHistory<<<blocksFor(kept()), 256>>>(joined.data(), history.data(), kept(), samples);
#pragma memcuda launch tune
      separateBands<<<dim3(blocksFor(samples), bandCount), 256>>>(joined.data(), filters.data(),
                                                                  bands.data(), channels, samples);
#pragma memcuda launch tune
      mixBands<<<blocksFor(samples), 256>>>(bands.data(), gains.data(), mixed.data(), samples);
#pragma memcuda stage in(mixed)
      write(mixed.data(), got);
    }
  }

  /// In a frame, of all channels together. It is at least `kept`.
  int samples;
  int channels = 1;
  std::array<float, bandCount> gains = {2, 1.5, 1, 1, 0.5, 1, 1.5, 2};
};

} // namespace media
