// Runs the six media programs on made-up clips, and compares each with its sequential reference.
//
// usage: media [NAME...]
#include "References.h"

#include <cstdio>
#include <string>

using namespace media;

template <class Program> static bool isRight(const Program &program) {
  constexpr int frames = 24;
  const auto clip = clipFor(program, frames);
  size_t position = 0;
  auto read = [&](typename Program::In *frame) {
    size_t count = std::min(program.inputs(), clip.size() - position);
    std::copy_n(clip.data() + position, count, frame);
    position += count;
    return count;
  };
  std::vector<typename Program::Out> results;
  auto write = [&](const typename Program::Out *frame, size_t) {
    results.insert(results.end(), frame, frame + program.outputs());
  };
  program.run(read, write);
  return agree<Program>(results, reference(program, clip));
}

int main(int count, char **words) {
  int checked = 0, wrong = 0;
  auto check = [&](const std::string &name, const auto &program) {
    if (count > 1 && std::count(words + 1, words + count, name) == 0)
      return;
    bool right = isRight(program);
    std::printf("%-12s %s its reference\n", name.c_str(), right ? "agrees with" : "DIFFERS from");
    ++checked;
    wrong += right ? 0 : 1;
  };
  check("dct", DctCoder{96, 64});
  check("spectrogram", Spectrogram{4 * hop});
  check("filter_bank", FilterBank{3000, 2});
  check("fm_radio", FmRadio{2000});
  check("edges", EdgeDetector{150, 70});
  check("motion", MotionEstimator{96, 64});
  if (checked < count - 1) {
    std::fputs("usage: media [dct|spectrogram|filter_bank|fm_radio|edges|motion]...\n", stderr);
    return 2;
  }
  return wrong > 0 ? 1 : 0;
}
