// FM demodulation with an equaliser: a radio's I and Q samples are filtered and decimated, their
// phase is differentiated, and three band filters shape the sound.
#pragma once

#include "Signals.h"

#include <cstdint>

namespace media {

constexpr int decimation = 4;
constexpr int channelTaps = 32;
constexpr int toneTaps = 33;
/// Of I and Q together: the channel filter's past, and that of the tone filters and the phase.
constexpr int radioHistory = 2 * (channelTaps + decimation * toneTaps);

static __global__ void selectChannel(const float *joined, const float *filter, float2 *baseband,
                                     int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count)
    return;
  float2 sum = {0, 0};
  for (int tap = 0; tap < channelTaps; ++tap) {
    sum.x += filter[tap] * joined[2 * (i * decimation + tap)];
    sum.y += filter[tap] * joined[2 * (i * decimation + tap) + 1];
  }
  baseband[i] = sum;
}

static __global__ void demodulate(const float2 *baseband, float *sound, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count)
    return;
  float2 before = baseband[i], now = baseband[i + 1];
  // The 1 gives silence a phase.
  sound[i] = atan2f(now.y * before.x - now.x * before.y, now.x * before.x + now.y * before.y + 1);
}

static __global__ void filterTone(const float *sound, const float *filter, float *band, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count)
    return;
  float sum = 0;
  for (int tap = 0; tap < toneTaps; ++tap)
    sum += filter[tap] * sound[i + tap];
  band[i] = sum;
}

/// `low` and `wide` are two low passes of `sound`, whose differences are the bands.
static __global__ void equalise(const float *sound, const float *low, const float *wide, float *out,
                                float3 gains, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count)
    out[i] = gains.x * low[i] + gains.y * (wide[i] - low[i]) +
             gains.z * (sound[i + toneTaps / 2] - wide[i]);
}

struct FmRadio {
  using In = int16_t;
  using Out = float;

  static std::vector<float> channelFilter() { return lowPass(channelTaps, 0.4 / decimation); }
  static std::vector<float> toneFilter(bool isWide) {
    return lowPass(toneTaps, isWide ? 0.2 : 0.04);
  }

  size_t inputs() const { return size_t{2} * decimation * samples; }
  size_t outputs() const { return samples; }

  template <class Read, class Write> void run(Read &read, Write &write) const {
    const std::vector<float> channel = channelFilter(), bass = toneFilter(false),
                             middle = toneFilter(true);
    const int received = static_cast<int>(inputs()), heard = samples + toneTaps - 1;
    std::vector<int16_t> signal(received);
    std::vector<float2> baseband(heard + 1);
    std::vector<float> history(radioHistory), joined(radioHistory + received), sound(heard);
    std::vector<float> low(samples), wide(samples), shaped(samples);
#pragma memcuda pipeline buffer(signal, joined, baseband, sound, low, wide, shaped)
    for (;;) {
      size_t got = 0;
#pragma memcuda stage out(signal)
      {
        got = read(signal.data());
        if (got == 0)
          break;
      }
#pragma memcuda launch tune
      prependHistory<<<blocksFor(received), 256>>>(history.data(), signal.data(), joined.data(),
                                                   radioHistory, received);
#pragma memcuda launch
      keepHistory<<<blocksFor(radioHistory), 256>>>(joined.data(), history.data(), radioHistory,
                                                    received);
#pragma memcuda launch tune
      selectChannel<<<blocksFor(heard + 1), 256>>>(joined.data(), channel.data(), baseband.data(),
                                                   heard + 1);
#pragma memcuda launch tune
      demodulate<<<blocksFor(heard), 256>>>(baseband.data(), sound.data(), heard);
#pragma memcuda launch tune
      filterTone<<<blocksFor(samples), 256>>>(sound.data(), bass.data(), low.data(), samples);
#pragma memcuda launch tune
      filterTone<<<blocksFor(samples), 256>>>(sound.data(), middle.data(), wide.data(), samples);
#pragma memcuda launch tune
      equalise<<<blocksFor(samples), 256>>>(sound.data(), low.data(), wide.data(), shaped.data(),
                                            gains, samples);
#pragma memcuda stage in(shaped)
      write(shaped.data(), got);
    }
  }

  /// Of sound, in a frame.
  int samples;
  float3 gains = {1.5, 1, 0.5};
};

} // namespace media
