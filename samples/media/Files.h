// What the programs for real files share.
#pragma once

#include <unistd.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <stdexcept>
#include <string>

namespace media {

/// A line on standard error, which a terminal sees change. A `total` of 0 is unknown.
class Progress {
public:
  Progress(const char *unit, size_t total) : unit(unit), total(total) {}
  ~Progress() { show('\n'); }
  Progress(const Progress &) = delete;
  Progress &operator=(const Progress &) = delete;

  void advance(size_t count) {
    done += count;
    if (isTerminal && Clock::now() > shown + std::chrono::milliseconds(100))
      show('\r');
  }

private:
  using Clock = std::chrono::steady_clock;

  void show(char end) {
    shown = Clock::now();
    std::string ofTotal = total > 0 ? " of " + std::to_string(total) : "";
    std::fprintf(stderr, "%zu%s %s in %.1f s%c", done, ofTotal.c_str(), unit,
                 std::chrono::duration<double>(shown - start).count(), end);
  }

  const char *unit;
  size_t total;
  size_t done = 0;
  bool isTerminal = isatty(STDERR_FILENO);
  Clock::time_point start = Clock::now(), shown = start;
};

inline void refuseSameFile(const std::string &input, const std::string &output) {
  std::error_code oneIsMissing;
  if (std::filesystem::equivalent(input, output, oneIsMissing))
    throw std::runtime_error("the output would overwrite the input, '" + input + "'");
}

/// The number that all of `text` spells.
inline double numberIn(const std::string &text, double least, double most,
                       const std::string &what) {
  char *end = nullptr;
  double number = std::strtod(text.c_str(), &end);
  if (text.empty() || *end != '\0' || !(number >= least && number <= most))
    throw std::runtime_error(what + " must be a number from " + std::to_string(std::lround(least)) +
                             " to " + std::to_string(std::lround(most)) + ", not '" + text + "'");
  return number;
}

} // namespace media
