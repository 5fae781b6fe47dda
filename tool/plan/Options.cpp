#include "tool/plan/Options.h"

#include "tool/plan/JsonFile.h"

#include <algorithm>
#include <charconv>
#include <stdexcept>

namespace memcuda::plan {

Options::Options(Arguments arguments, Names withValues, Names flags) {
  for (auto next = arguments.begin(); next != arguments.end();) {
    const std::string_view argument = *next++;
    if (!argument.starts_with('-') || argument == "-") {
      files.emplace_back(argument);
      continue;
    }
    const std::string_view name = argument.substr(0, argument.find('='));
    std::string_view value = argument.substr(std::min(name.size() + 1, argument.size()));
    if (std::ranges::count(withValues, name) > 0) {
      if (name == argument && next != arguments.end() && !next->starts_with("--"))
        value = *next++;
      if (value.empty())
        throw std::invalid_argument(std::string(name) + " needs a value");
    } else if (std::ranges::count(flags, argument) == 0) {
      throw std::invalid_argument("there is no option " + inQuotes(argument) + " here; see --help");
    }
    if (!values.emplace(name, value).second)
      throw std::invalid_argument(std::string(name) + " is given twice");
  }
}

std::optional<std::string> Options::text(std::string_view name) const {
  return has(name) ? std::optional(std::string(values.at(name))) : std::nullopt;
}

uint64_t Options::number(std::string_view name, uint64_t fallback, uint64_t least,
                         uint64_t most) const {
  if (!has(name))
    return fallback;
  const std::string_view digits = values.at(name);
  const char *end = std::to_address(digits.end());
  uint64_t number = 0;
  const std::from_chars_result result =
      std::from_chars(std::to_address(digits.begin()), end, number);
  if (result.ec != std::errc() || result.ptr != end || number < least || number > most)
    throw std::invalid_argument(std::string(name) + " must be a whole number from " +
                                std::to_string(least) + " to " + std::to_string(most) + ", not " +
                                inQuotes(digits));
  return number;
}

} // namespace memcuda::plan
