// The running program as the checker sees it: its images, its stack and its source lines.
#pragma once

#include "runtime/footprint/ByteSet.h"

#include <optional>
#include <string>

namespace memcuda::check {

/// A loaded executable or shared library.
struct Image {
  /// Empty for the executable.
  std::string path;
  Address bias = 0;
  ByteRange code;
  /// Its variables, less the pages that may hold the dynamic linker's tables.
  ByteRange variables;
};

Image executableImage();
std::optional<Image> imageAround(Address code);

/// The calling thread's, less the pages at its top that hold thread-local variables.
ByteRange threadStack();

/// One call of a function, for as long as it lasts.
struct Frame {
  Address top = 0;
  Address returnAddress = 0;

  bool operator==(const Frame &) const = default;
};

/// The live frame of this thread that holds `address`. Nothing if the stack cannot be unwound that
/// far.
std::optional<Frame> frameAround(Address address);

/// "at file:line", or "in 'function'" without debug information, for the innermost code of the
/// program's own. `start` is the instruction pointer of one of this thread's frames.
std::string hostCodeText(Address start);

} // namespace memcuda::check
