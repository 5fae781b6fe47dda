#include "runtime/abi/Unit.h"

#include <cstdio>
#include <cstring>
#include <string>
#include <string_view>

namespace {

/// Reads the values that a kernel packed, each at its natural alignment.
class Values {
public:
  explicit Values(const std::byte *bytes) : bytes(bytes) {}

  template <class T> T next() {
    offset = (offset + sizeof(T) - 1) / sizeof(T) * sizeof(T);
    T value{};
    if (bytes != nullptr)
      std::memcpy(&value, bytes + offset, sizeof(T));
    offset += sizeof(T);
    ++taken;
    return value;
  }

  int count() const { return taken; }

private:
  const std::byte *bytes;
  size_t offset = 0;
  int taken = 0;
};

template <class T> std::string formatted(const std::string &specification, T value) {
  int length = std::snprintf(nullptr, 0, specification.c_str(), value);
  std::string text(length < 0 ? 0 : length, '\0');
  std::snprintf(text.data(), text.size() + 1, specification.c_str(), value);
  return text;
}

/// `directive` runs from a percent sign to its conversion letter.
std::string convert(std::string_view directive, Values &values) {
  std::string specification;
  std::string size;
  for (char letter : directive.substr(0, directive.size() - 1)) {
    if (std::strchr("hlLjzt", letter) != nullptr) {
      size += letter;
    } else if (letter != '*') {
      specification += letter;
    } else if (int number = values.next<int>(); number < 0 && specification.back() == '.') {
      specification.pop_back(); // A negative precision counts as none.
    } else {
      specification += std::to_string(number);
    }
  }

  char conversion = directive.back();
  if (std::strchr("diouxX", conversion) != nullptr) {
    if (size.empty() || size.front() == 'h')
      return formatted(specification + size + conversion, values.next<int>());
    return formatted(specification + "ll" + conversion, values.next<long long>());
  }
  specification += conversion;
  // The size is dropped, since a kernel's long double is a double.
  if (std::strchr("aAeEfFgG", conversion) != nullptr)
    return formatted(specification, values.next<double>());
  switch (conversion) {
  case 'c':
    return formatted(specification, values.next<int>());
  case 'p':
    return formatted(specification, values.next<const void *>());
  case 's': {
    const char *text = values.next<const char *>();
    return formatted(specification, text != nullptr ? text : "(null)");
  }
  case '%':
    return "%";
  default:
    return std::string(directive);
  }
}

} // namespace

int memcuda_v1_printf(const char *format, const std::byte *values) {
  if (format == nullptr)
    return -1;
  Values reader(values);
  std::string text;
  std::string_view rest = format;
  for (size_t start = rest.find('%'); start != std::string_view::npos; start = rest.find('%')) {
    size_t last = rest.find_first_not_of("-+ #0123456789.*hlLjzt", start + 1);
    if (last == std::string_view::npos)
      break;
    text += rest.substr(0, start);
    text += convert(rest.substr(start, last + 1 - start), reader);
    rest.remove_prefix(last + 1);
  }
  text += rest;
  // One write, so that the output of threads does not interleave.
  std::fwrite(text.data(), 1, text.size(), stdout);
  // Unlike the host's, the device's printf returns the number of arguments.
  return reader.count();
}
