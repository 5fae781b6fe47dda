// What MEMCUDA_CHECK prints, and the exit status that follows from it.
#pragma once

#include "runtime/footprint/ByteSet.h"

#include <memcuda/launch.h>

#include <string>

namespace memcuda::check {

/// Whether nothing has been filed under `key` yet. It is from now on.
bool isNew(const std::string &key);

/// Prints a finding, and turns an exit status of 0 into 1.
void report(const std::string &text);

/// Prints a remark that is no finding.
void note(const std::string &text);

/// "file:line".
std::string placeText(const abi::Site &site);
/// "file:line: launch of 'kernel'".
std::string launchText(const abi::Site &site);
/// "bytes 8 to 11", counted from `base`.
std::string bytesText(ByteRange range, Address base);

} // namespace memcuda::check
