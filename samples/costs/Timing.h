#pragma once

#include <iosfwd>

namespace costs {

/// Times every trial up to `largestSize` on one core. Where there is a GPU, also on that, with the
/// data already there, and on all cores.
void measure(int largestSize, std::ostream &out);

} // namespace costs
