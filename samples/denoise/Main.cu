// Denoises a made-up film, checks some pixels of every frame, and prints the frames a second.
//
// usage: denoise [FRAMES [WIDTH HEIGHT]]
#include "Denoise.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <random>

namespace {

/// A few noisy pictures that repeat, and what some of their pixels should become.
class Film {
public:
  Film(int width, int height) {
    std::mt19937 random(1);
    for (int number = 0; number < pictureCount; ++number) {
      std::vector<uint8_t> &picture = pictures.emplace_back(width * height);
      for (int i = 0; i < width * height; ++i)
        picture[i] = ((i % width + 5 * number) / 24 + i / width / 24) % 2 * 150 + random() % 60;

      const int pitch = width + 2 * border;
      std::vector<float> padded(pitch * (height + 2 * border));
      for (size_t i = 0; i < padded.size(); ++i)
        padded[i] = paddedPixel(picture.data(), width, height, i % pitch, i / pitch);
      std::vector<Spot> &known = spots.emplace_back();
      for (int spot = 0; spot < 200; ++spot) {
        int i = random() % (width * height);
        known.push_back({i, denoised(padded.data(), pitch, i % width, i / width)});
      }
    }
  }

  void read(int frame, uint8_t *picture) const {
    const std::vector<uint8_t> &source = pictures[frame % pictureCount];
    std::copy(source.begin(), source.end(), picture);
  }

  bool isRight(int frame, const uint8_t *clean) const {
    const std::vector<Spot> &known = spots[frame % pictureCount];
    return std::all_of(known.begin(), known.end(),
                       [&](Spot spot) { return std::fabs(clean[spot.index] - spot.value) < 0.6f; });
  }

private:
  /// A prime, so that a stale buffer or another rank's frame shows.
  static constexpr int pictureCount = 13;

  struct Spot {
    int index;
    float value;
  };

  std::vector<std::vector<uint8_t>> pictures;
  std::vector<std::vector<Spot>> spots;
};

} // namespace

int main(int count, char **words) {
  auto number = [&](int index, int usual) {
    return index < count ? static_cast<int>(std::strtol(words[index], nullptr, 10)) : usual;
  };
  const int frames = number(1, 24), width = number(2, 96), height = number(3, 64);
  if (count == 3 || count > 4 || frames < 2 || std::min(width, height) < 1 ||
      std::max(width, height) > 16384) {
    std::fputs("usage: denoise [FRAMES [WIDTH HEIGHT]]\n", stderr);
    return 2;
  }
  using Clock = std::chrono::steady_clock;
  const Film film(width, height);
  std::vector<Clock::time_point> ends;
  int wrong = 0;
  auto read = [&](int frame, uint8_t *picture) { film.read(frame, picture); };
  auto write = [&](int frame, const uint8_t *clean) {
    wrong += film.isRight(frame, clean) ? 0 : 1;
    ends.push_back(Clock::now());
  };
  const Clock::time_point start = Clock::now();
  denoiseFilm(width, height, frames, read, write);

  const int warmUp = frames / 4;
  auto seconds = [](Clock::duration time) { return std::chrono::duration<double>(time).count(); };
  std::printf("%.1f frames a second in all, %.1f after the first quarter, %d wrong\n",
              frames / seconds(ends.back() - start),
              (frames - 1 - warmUp) / seconds(ends.back() - ends[warmUp]), wrong);
  return wrong == 0 ? 0 : 1;
}
