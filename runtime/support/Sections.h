#pragma once

#include "runtime/footprint/ByteSet.h"

#include <memcuda/launch.h>

namespace memcuda {

/// Throws if the section, which the user wrote as `text`, cannot be memory.
ByteRange bytesOf(const abi::Section &section, const char *text);

} // namespace memcuda
