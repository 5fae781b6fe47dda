// Made-up input for each program: some frames, one after another.
#pragma once

#include "DctCoder.h"
#include "FilterBank.h"
#include "FmRadio.h"
#include "MotionEstimator.h"
#include "Spectrogram.h"

#include <algorithm>

namespace media {

/// A chequered pattern with some grain, which drifts.
inline std::vector<uint8_t> makeVideo(int width, int height, int frames) {
  std::vector<uint8_t> video;
  video.reserve(size_t{1} * width * height * frames);
  for (int frame = 0; frame < frames; ++frame) {
    for (int y = 0; y < height; ++y) {
      for (int x = 0; x < width; ++x) {
        unsigned u = x + 3 * frame, v = y + frame;
        video.push_back((u / 20 + v / 14) % 2 * 150 +
                        ((u * 7919 + v * v * 31) * 2654435761U >> 27) + 30);
      }
    }
  }
  return video;
}

/// A rising tone over a steady one.
inline double soundAt(size_t sample) {
  auto time = static_cast<double>(sample);
  return 0.5 * std::sin(time * time * 1e-5) + 0.25 * std::sin(time * 0.05);
}

template <class Sample> std::vector<Sample> makeSound(size_t count, double scale) {
  std::vector<Sample> sound(count);
  for (size_t i = 0; i < count; ++i)
    sound[i] = static_cast<Sample>(scale * soundAt(i));
  return sound;
}

template <class Video> std::vector<uint8_t> clipFor(const Video &program, int frames) {
  return makeVideo(program.width, program.height, frames);
}

inline std::vector<int16_t> clipFor(const Spectrogram &program, int frames) {
  return makeSound<int16_t>(program.inputs() * frames, 30000);
}

inline std::vector<float> clipFor(const FilterBank &program, int frames) {
  return makeSound<float>(program.inputs() * frames, 1);
}

inline std::vector<int16_t> clipFor(const FmRadio &program, int frames) {
  std::vector<int16_t> signal(program.inputs() * frames);
  double phase = 0;
  for (size_t i = 0; i < signal.size() / 2; ++i) {
    phase += 0.2 * soundAt(i / decimation);
    signal[2 * i] = static_cast<int16_t>(20000 * std::cos(phase));
    signal[2 * i + 1] = static_cast<int16_t>(20000 * std::sin(phase));
  }
  return signal;
}

/// By how much two results may differ for their rounding.
template <class Program>
constexpr double tolerance =
    std::is_same_v<typename Program::Out, float>                                ? 2e-3
    : std::is_same_v<Program, DctCoder> || std::is_same_v<Program, Spectrogram> ? 1
                                                                                : 0;

template <class Program, class Results> bool agree(const Results &one, const Results &other) {
  return std::equal(one.begin(), one.end(), other.begin(), other.end(),
                    [](double a, double b) { return std::abs(a - b) <= tolerance<Program>; });
}

} // namespace media
