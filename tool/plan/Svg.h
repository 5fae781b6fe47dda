// Pieces of SVG. Lengths are in pixels.
#pragma once

#include <string>
#include <string_view>

namespace memcuda::plan::svg {

inline constexpr double textHeight = 12;

/// All before the first shape. `styles` adds to the classes that every drawing has.
std::string opening(int width, int height, std::string_view styles);

std::string escaped(std::string_view text);
/// Cuts between UTF-8 characters. Empty if too little would be left.
std::string shortened(const std::string &text, double width);

/// These two start with a space.
std::string attribute(const char *name, double pixels);
std::string box(double x, double y, double width, double height);

std::string label(double x, double middle, const char *kind, const std::string &text);

} // namespace memcuda::plan::svg
