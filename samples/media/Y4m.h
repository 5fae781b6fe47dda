// YUV4MPEG2 video with 8 bits a sample. Only the brightness is read and written. The name - stands
// for a standard stream, so that ffmpeg can be piped in and out.
#pragma once

#include "Files.h"

#include <cerrno>
#include <cstring>
#include <map>
#include <memory>
#include <sstream>
#include <vector>

namespace media {

using File = std::unique_ptr<std::FILE, int (*)(std::FILE *)>;

inline File openFile(const std::string &path, bool writes) {
  std::FILE *standard = writes ? stdout : stdin;
  File file(path == "-" ? standard : std::fopen(path.c_str(), writes ? "wb" : "rb"), std::fclose);
  if (!file)
    throw std::runtime_error("cannot open '" + path + "': " + std::strerror(errno));
  return file;
}

class Y4mReader {
public:
  explicit Y4mReader(const std::string &path) : path(path), file(openFile(path, false)) {
    std::string header = nextLine(), word, colours = "420";
    std::istringstream words(header);
    if (!(words >> word) || word != "YUV4MPEG2" || header.back() != '\n')
      throw std::runtime_error("'" + path + "' is not a Y4M video");
    while (words >> word) {
      constexpr int largest = 16384;
      if (word[0] == 'W' || word[0] == 'H')
        (word[0] == 'W' ? width : height) =
            static_cast<int>(numberIn(word.substr(1), 1, largest, "a side of '" + path + "'"));
      else if (word[0] == 'C')
        colours = word.substr(1);
      else if (word[0] != 'X')
        timing += " " + word;
    }
    if (width == 0 || height == 0)
      throw std::runtime_error("'" + path + "' does not give its width and its height");
    colour.resize(colourBytes(colours));
    std::error_code isNoFile;
    if (uintmax_t bytes = std::filesystem::file_size(path, isNoFile); !isNoFile)
      expectedFrames = (bytes - header.size()) / (marker.size() + 1 + pixels() + colour.size());
  }

  size_t pixels() const { return size_t{1} * width * height; }

  /// Returns false at the end, and sets `damage` if that is not the video's own.
  bool read(uint8_t *brightness) {
    std::string line = nextLine();
    if (line.empty() && std::feof(file.get()))
      return false;
    bool isWhole = line.rfind(marker, 0) == 0 && line.back() == '\n' &&
                   std::fread(brightness, 1, pixels(), file.get()) == pixels() &&
                   std::fread(colour.data(), 1, colour.size(), file.get()) == colour.size();
    if (!isWhole)
      damage = "'" + path + (std::feof(file.get()) ? "' is cut short" : "' is damaged") +
               " in frame " + std::to_string(frames + 1);
    frames += isWhole ? 1 : 0;
    return isWhole;
  }

  int width = 0, height = 0;
  /// The header's words for the frame rate, the interlacing and the pixels' shape.
  std::string timing;
  size_t expectedFrames = 0, frames = 0;
  std::string damage;

private:
  std::string nextLine() {
    char line[1024];
    return std::fgets(line, sizeof line, file.get()) ? line : "";
  }

  size_t colourBytes(const std::string &colours) const {
    size_t halfWidth = (width + 1) / 2, quarter = halfWidth * ((height + 1) / 2);
    const std::map<std::string, size_t> planes = {
        {"420", quarter},      {"420jpeg", quarter},        {"420mpeg2", quarter}, {"mono", 0},
        {"420paldv", quarter}, {"422", halfWidth * height}, {"444", pixels()}};
    if (planes.count(colours) == 0)
      throw std::runtime_error("'" + path + "' has the colour format " + colours +
                               ", but only 420, 422, 444 and mono with 8 bits are read");
    return 2 * planes.at(colours);
  }

  const std::string marker = "FRAME";
  std::string path;
  File file;
  std::vector<uint8_t> colour;
};

class Y4mWriter {
public:
  Y4mWriter(const std::string &path, const Y4mReader &like)
      : path(path), file(openFile(path, true)), pixels(like.pixels()) {
    check(std::fprintf(file.get(), "YUV4MPEG2 W%d H%d%s Cmono\n", like.width, like.height,
                       like.timing.c_str()) > 0);
  }

  void write(const uint8_t *brightness) {
    check(std::fputs("FRAME\n", file.get()) >= 0 &&
          std::fwrite(brightness, 1, pixels, file.get()) == pixels);
  }
  void close() { check(std::fclose(file.release()) == 0); }

private:
  void check(bool succeeded) const {
    if (!succeeded)
      throw std::runtime_error("cannot write '" + path + "': " + std::strerror(errno));
  }

  std::string path;
  File file;
  size_t pixels;
};

} // namespace media
