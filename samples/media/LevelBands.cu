// Changes the loudness of eight octaves in a sound file.
#include "Files.h"
#include "FilterBank.h"

#include <sndfile.h>

#include <algorithm>
#include <memory>

using namespace media;

namespace {

using Sound = std::unique_ptr<SNDFILE, int (*)(SNDFILE *)>;

Sound openSound(const std::string &path, int mode, SF_INFO &format) {
  Sound sound(sf_open(path.c_str(), mode, &format), sf_close);
  if (!sound)
    throw std::runtime_error("cannot open '" + path + "': " + sf_strerror(nullptr));
  return sound;
}

/// libsndfile reads what there is of a short WAV file, and only says so in its log.
bool promisesMore(SNDFILE *sound) {
  std::string log(4096, '\0');
  log.resize(sf_command(sound, SFC_GET_LOG_INFO, log.data(), static_cast<int>(log.size())));
  size_t data = log.find("\ndata : ");
  return data != std::string::npos && log.find("should be", data) < log.find('\n', data + 1);
}

void levelBands(const std::string &input, const std::string &output, FilterBank bank) {
  refuseSameFile(input, output);
  SF_INFO format = {};
  Sound in = openSound(input, SFM_READ, format);
  const sf_count_t expected = format.frames;
  Sound out = openSound(output, SFM_WRITE, format);
  sf_command(out.get(), SFC_SET_CLIPPING, nullptr, SF_TRUE);
  bank.channels = format.channels;
  bank.samples = std::max(bank.samples / bank.channels, bandTaps) * bank.channels;

  // Silence after the end flushes the filters, and their delay is cut from the start.
  const size_t delay = size_t{FilterBank::delay} * bank.channels;
  size_t silenceLeft = delay, delayLeft = delay, samplesRead = 0;
  {
    Progress progress("samples", expected);
    auto read = [&](float *frame) {
      size_t got = sf_read_float(in.get(), frame, bank.samples);
      std::fill(frame + got, frame + bank.samples, 0.f);
      size_t silence = std::min(silenceLeft, bank.samples - got);
      silenceLeft -= silence;
      samplesRead += got;
      return got + silence;
    };
    auto write = [&](const float *frame, size_t count) {
      size_t skipped = std::min(delayLeft, count);
      delayLeft -= skipped;
      auto wanted = static_cast<sf_count_t>(count - skipped);
      if (sf_write_float(out.get(), frame + skipped, wanted) != wanted)
        throw std::runtime_error("cannot write '" + output + "': " + sf_strerror(out.get()));
      progress.advance(wanted / bank.channels);
    };
    bank.run(read, write);
  }
  if (int error = sf_close(out.release()))
    throw std::runtime_error("cannot write '" + output + "': " + sf_error_number(error));
  auto kept = static_cast<sf_count_t>(samplesRead / bank.channels);
  if (kept < expected || promisesMore(in.get()))
    throw std::runtime_error("'" + input + "' is cut short; the " + std::to_string(kept) +
                             " samples before that are in '" + output + "'");
}

} // namespace

int main(int count, char **words) {
  if (count != 3 + bandCount) {
    std::fputs("usage: level_bands IN.wav OUT.wav DB DB DB DB DB DB DB DB\n"
               "The gains are in decibels, from the lowest octave to the highest.\n",
               stderr);
    return 2;
  }
  try {
    FilterBank bank = {1 << 17};
    for (int band = 0; band < bandCount; ++band)
      bank.gains[band] =
          std::pow(10.f, static_cast<float>(numberIn(words[3 + band], -120, 40, "a gain")) / 20);
    levelBands(words[1], words[2], bank);
  } catch (const std::exception &error) {
    std::fprintf(stderr, "level_bands: %s\n", error.what());
    return 1;
  }
}
