#include "tool/plan/Figures.h"

#include <array>
#include <cmath>
#include <cstdio>

namespace memcuda::plan {

std::string durationText(double seconds) {
  constexpr std::array symbols = {"s", "ms", "us", "ns"};
  if (seconds >= 1000)
    return fixedText(seconds, 0) + " s";
  size_t scale = 0;
  while (seconds > 0 && seconds < 0.99995 && scale + 1 < symbols.size()) {
    seconds *= 1000;
    ++scale;
  }
  std::array<char, 32> digits{};
  std::snprintf(digits.data(), digits.size(), "%.4g ", seconds);
  return std::string(digits.data()) + symbols[scale];
}

std::string countText(size_t count, const std::string &noun) {
  return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

std::string fixedText(double number, int decimals) {
  std::string text(std::snprintf(nullptr, 0, "%.*f", decimals, number), ' ');
  std::snprintf(text.data(), text.size() + 1, "%.*f", decimals, number);
  return text;
}

std::string excessText(double seconds, double reference) {
  if (reference == 0)
    return seconds == 0 ? "+0.0%" : "-";
  const double percent = std::round(1000 * (seconds / reference - 1)) / 10;
  return (percent < 0 ? "-" : "+") + fixedText(std::abs(percent), 1) + "%";
}

} // namespace memcuda::plan
