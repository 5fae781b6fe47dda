#include "runtime/support/Sections.h"

#include "runtime/footprint/LinearSystem.h"

#include <stdexcept>
#include <string>

namespace memcuda {

ByteRange bytesOf(const abi::Section &section, const char *text) {
  auto fail = [&](const std::string &problem) {
    return std::runtime_error("section '" + std::string(text) + "' " + problem);
  };
  if (section.count < 0)
    throw fail("has a negative count, " + std::to_string(section.count));
  if (section.count == 0)
    return {};
  Wide begin = addressOf(section.pointer) + Wide{section.first} * section.elementSize;
  Wide end = begin + Wide{section.count} * section.elementSize;
  constexpr Wide addressSpace = Wide{1} << 57;
  if (magnitude(begin) > addressSpace || magnitude(end) > addressSpace)
    throw fail("does not fit in memory: it has " + std::to_string(section.count) +
               " elements from number " + std::to_string(section.first));
  return {static_cast<Address>(begin), static_cast<Address>(end)};
}

} // namespace memcuda
