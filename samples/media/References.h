// What each program must give for a whole clip, from the definitions and with no frames or kernels.
#pragma once

#include "Clips.h"

#include <complex>

namespace media {

/// Frames of pixels, whose borders go on for ever.
template <class Pixel> struct Video {
  int at(int frame, int x, int y) const {
    return pixels[(frame * height + std::clamp(y, 0, height - 1)) * width +
                  std::clamp(x, 0, width - 1)];
  }

  template <class Function> auto map(Function function) const {
    Video<decltype(function(0, 0, 0))> result = {{}, width, height};
    for (int i = 0; i < static_cast<int>(pixels.size()); ++i)
      result.pixels.push_back(function(i / (width * height), i % width, i / width % height));
    return result;
  }

  std::vector<Pixel> pixels;
  int width, height;
};

inline std::vector<uint8_t> reference(const EdgeDetector &program,
                                      const std::vector<uint8_t> &clip) {
  const Video<uint8_t> in = {clip, program.width, program.height};
  auto smooth = in.map([&](int f, int x, int y) {
    auto row = [&](int v) { return in.at(f, x - 1, v) + 2 * in.at(f, x, v) + in.at(f, x + 1, v); };
    return (row(y - 1) + 2 * row(y) + row(y + 1) + 8) / 16;
  });
  auto slope = [&](int dx, int dy) {
    return in.map([&](int f, int x, int y) {
      auto side = [&](int u, int v) {
        return smooth.at(f, u - dy, v - dx) + 2 * smooth.at(f, u, v) + smooth.at(f, u + dy, v + dx);
      };
      return std::abs(side(x + dx, y + dy) - side(x - dx, y - dy));
    });
  };
  auto across = slope(1, 0), down = slope(0, 1);
  auto edges = in.map([&](int f, int x, int y) -> uint8_t {
    auto strength = [&](int u, int v) { return across.at(f, u, v) + down.at(f, u, v); };
    int dy = down.at(f, x, y) > across.at(f, x, y) ? 1 : 0, dx = 1 - dy;
    int bar = std::max({program.threshold, strength(x - dx, y - dy), strength(x + dx, y + dy)});
    return strength(x, y) >= bar ? 255 : 0;
  });
  return edges.pixels;
}

inline std::vector<int8_t> reference(const DctCoder &program, const std::vector<uint8_t> &clip) {
  auto wave = [](int frequency, int k) {
    return std::cos((k + 0.5) * frequency * pi / 8) / (frequency == 0 ? std::sqrt(8) : 2);
  };
  std::vector<int8_t> levels;
  for (size_t top = 0; top < clip.size() / program.width; top += 8) {
    for (int left = 0; left < program.width; left += 8) {
      for (int place : DctCoder::makeZigzag()) {
        double sum = 0;
        for (int k = 0; k < 64; ++k)
          sum += (clip[(top + k / 8) * program.width + left + k % 8] - 128) *
                 wave(place / 8, k / 8) * wave(place % 8, k % 8);
        levels.push_back(static_cast<int8_t>(std::lround(sum / stepAt(place / 8, place % 8))));
      }
    }
  }
  return levels;
}

inline std::vector<int8_t> reference(const MotionEstimator &program,
                                     const std::vector<uint8_t> &clip) {
  // A black picture comes first.
  Video<uint8_t> in = {std::vector<uint8_t>(program.inputs()), program.width, program.height};
  in.pixels.insert(in.pixels.end(), clip.begin(), clip.end());
  std::vector<int8_t> vectors;
  for (int block = 0; block < static_cast<int>(clip.size()) / (macroblock * macroblock); ++block) {
    int frame = block / program.blocks(), columns = program.width / macroblock;
    int left = block % columns * macroblock, top = block % program.blocks() / columns * macroblock;
    std::array<int, 3> best = {INT32_MAX};
    for (int dy = -reach; dy <= reach; ++dy) {
      for (int dx = -reach; dx <= reach; ++dx) {
        int sum = 0;
        for (int y = top; y < top + macroblock; ++y)
          for (int x = left; x < left + macroblock; ++x)
            sum += std::abs(in.at(frame + 1, x, y) - in.at(frame, x + dx, y + dy));
        best = std::min(best, {sum, dy, dx});
      }
    }
    vectors.insert(vectors.end(), {static_cast<int8_t>(best[2]), static_cast<int8_t>(best[1])});
  }
  return vectors;
}

/// Silence comes before a clip.
template <class Sample> double sampleAt(const std::vector<Sample> &clip, int index) {
  return index < 0 ? 0 : clip[index];
}

inline std::vector<uint8_t> reference(const Spectrogram &, const std::vector<int16_t> &clip) {
  std::vector<std::complex<double>> turns(windowLength);
  for (int i = 0; i < windowLength; ++i)
    turns[i] = std::polar(1.0, -2 * pi * i / windowLength);
  std::vector<uint8_t> shades(clip.size());
  for (int i = 0; i < static_cast<int>(clip.size()); ++i) {
    std::complex<double> sum;
    for (int k = 0; k < windowLength; ++k)
      sum += (1 - turns[k].real()) / 2 * sampleAt(clip, (i / hop - 1) * hop + k) *
             turns[i % hop * k % windowLength];
    shades[i] = shadeOf(static_cast<float>(std::norm(sum)));
  }
  return shades;
}

inline std::vector<float> reference(const FilterBank &program, const std::vector<float> &clip) {
  const std::vector<float> filters = FilterBank::makeFilters();
  std::vector<float> sound(clip.size());
  for (int i = 0; i < static_cast<int>(clip.size()); ++i) {
    for (int band = 0; band < bandCount; ++band) {
      double sum = 0;
      for (int age = 0; age < bandTaps; ++age)
        sum +=
            filters[(band + 1) * bandTaps - 1 - age] * sampleAt(clip, i - age * program.channels);
      sound[i] += limited(program.gains[band] * static_cast<float>(sum));
    }
  }
  return sound;
}

inline std::vector<float> reference(const FmRadio &program, const std::vector<int16_t> &clip) {
  const std::vector<float> channel = FmRadio::channelFilter();
  auto baseband = [&](int i) {
    std::complex<double> sum;
    for (int tap = 0; tap < channelTaps; ++tap) {
      int first = 2 * (i * decimation + tap) - radioHistory;
      sum += std::complex(sampleAt(clip, first), sampleAt(clip, first + 1)) * double{channel[tap]};
    }
    return sum;
  };
  int count = static_cast<int>(clip.size()) / (2 * decimation);
  std::vector<double> sound(count + toneTaps - 1);
  for (int i = 0; i < count + toneTaps - 1; ++i)
    sound[i] = std::arg(baseband(i + 1) * std::conj(baseband(i)) + 1.0);
  const std::vector<float> low = FmRadio::toneFilter(false), wide = FmRadio::toneFilter(true);
  const auto [bass, middle, treble] = program.gains;
  std::vector<float> shaped(count);
  for (int i = 0; i < count; ++i)
    for (int tap = 0; tap < toneTaps; ++tap)
      shaped[i] += static_cast<float>(sound[i + tap]) *
                   ((bass - middle) * low[tap] + (middle - treble) * wide[tap] +
                    (tap == toneTaps / 2 ? treble : 0));
  return shaped;
}

} // namespace media
