#include "tool/plan/Svg.h"

#include "tool/plan/Figures.h"

#include <algorithm>
#include <map>
#include <sstream>
#include <vector>

namespace memcuda::plan::svg {

std::string opening(int width, int height, std::string_view styles) {
  std::ostringstream out;
  out << R"(<svg xmlns="http://www.w3.org/2000/svg" width=")" << width << "\" height=\"" << height
      << "\" viewBox=\"0 0 " << width << ' ' << height << R"(">
<style>
text { font: 12px sans-serif; fill: #1a1a1a; pointer-events: none }
.title { font-size: 15px; font-weight: bold }
.middle { text-anchor: middle }
.end { text-anchor: end }
.faint { fill: #666 }
.band { fill: #f3f3f3 }
)" << styles
      << R"(</style>
<rect width="100%" height="100%" fill="#fff"/>
)";
  return std::move(out).str();
}

std::string escaped(std::string_view text) {
  static const std::map<std::string_view, std::string_view> replacements = {
      {"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\xef\xbf\xbe", "?"}, {"\xef\xbf\xbf", "?"}};
  std::string result;
  for (size_t length = 1; !text.empty(); text.remove_prefix(length)) {
    length = text[0] == '\xef' ? std::min<size_t>(3, text.size()) : 1;
    const auto special = replacements.find(text.substr(0, length));
    if (special != replacements.end())
      result += special->second;
    else
      result += static_cast<unsigned char>(text[0]) < ' ' ? " " : text.substr(0, length);
  }
  return result;
}

std::string shortened(const std::string &text, double width) {
  constexpr double letterWidth = 6.8;
  std::vector<size_t> starts;
  for (size_t index = 0; index < text.size(); ++index)
    if ((text[index] & 0xc0) != 0x80)
      starts.push_back(index);
  const auto letters = static_cast<size_t>(std::max(0.0, width / letterWidth));
  if (starts.size() <= letters)
    return text;
  return letters < 4 ? "" : text.substr(0, starts[letters - 1]) + "…";
}

std::string attribute(const char *name, double pixels) {
  return std::string(" ") + name + "=\"" + fixedText(pixels, 2) + "\"";
}

std::string box(double x, double y, double width, double height) {
  return attribute("x", x) + attribute("y", y) + attribute("width", width) +
         attribute("height", height);
}

std::string label(double x, double middle, const char *kind, const std::string &text) {
  return "<text" + attribute("x", x) + attribute("y", middle + textHeight / 3) + " class=\"" +
         kind + "\">" + escaped(text) + "</text>\n";
}

} // namespace memcuda::plan::svg
