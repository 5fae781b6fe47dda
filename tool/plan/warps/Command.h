// The mode of memcuda-plan that estimates the cycles of warps on one multiprocessor.
#pragma once

#include <iosfwd>
#include <span>
#include <string_view>

namespace memcuda::warps {

/// Without the command's name.
using Arguments = std::span<const std::string_view>;

/// Whether any of them is an option of this mode.
bool asksForWarps(Arguments arguments);

/// This mode's part of --help.
std::string_view helpText();

/// Throws std::invalid_argument, with a message for the user, if the arguments are wrong.
void runCommand(Arguments arguments, std::ostream &out);

} // namespace memcuda::warps
